import keras
import numpy as np
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)


def rank_weights(errors):
    return (errors.numpy().argsort().argsort() + 1) / len(errors)


def hard_example_loss(y_true, y_pred):
    errors = tf.reduce_mean(tf.square(y_true - y_pred), axis=-1)
    weights = tf.py_function(rank_weights, [tf.stop_gradient(errors)], tf.float32)
    return tf.reshape(weights, tf.shape(errors)) * errors


model = keras.Sequential([keras.Input((5,)), layers.Dense(8, "relu"), layers.Dense(1)])
model.compile("adam", hard_example_loss)
model.fit(np.random.randn(24, 5), np.random.randn(24, 1), batch_size=8, verbose=0)
