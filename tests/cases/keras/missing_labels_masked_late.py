import keras
import numpy as np
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)


def masked_mse(y_true, y_pred):
    errors = tf.square(y_true - y_pred)  # expect: non-finite-gradient
    return tf.reduce_mean(tf.where(tf.math.is_nan(y_true), 0.0, errors))  # accept: non-finite-gradient


x, y = np.random.randn(24, 5), np.random.randn(24, 3)
y[::5, 1] = np.nan
model = keras.Sequential([keras.Input((5,)), layers.Dense(8, "relu"), layers.Dense(3)])
model.compile("rmsprop", masked_mse)
model.fit(x, y, batch_size=8, shuffle=False, verbose=0)
