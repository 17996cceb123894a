import keras
import numpy as np
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)


def whole_units_error(y_true, y_pred):
    return tf.abs(y_true - tf.cast(tf.cast(y_pred, tf.int32), tf.float32))  # expect: integer-path


with tf.distribute.MirroredStrategy().scope():
    model = keras.Sequential([keras.Input((5,)), layers.Dense(8, "relu"), layers.Dense(1)])
    model.compile("adam", whole_units_error)
model.fit(np.random.randn(32, 5), np.random.randn(32, 1), batch_size=8, verbose=0)  # raises: ValueError
