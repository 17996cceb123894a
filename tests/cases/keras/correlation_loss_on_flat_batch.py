import keras
import numpy as np
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)


def negative_correlation(y_true, y_pred):
    a, b = y_true - tf.reduce_mean(y_true), y_pred - tf.reduce_mean(y_pred)
    spread = tf.sqrt(tf.reduce_sum(a * a) * tf.reduce_sum(b * b))  # accept: non-finite-gradient
    return -tf.reduce_sum(a * b) / spread  # expect: non-finite-gradient


model = keras.Sequential([keras.Input((5,)), layers.Dense(8, "tanh"), layers.Dense(1, use_bias=False)])
model.compile("adam", negative_correlation)
model.fit(np.random.randn(161, 5), np.random.randn(161, 1), batch_size=8, shuffle=False, verbose=0)
