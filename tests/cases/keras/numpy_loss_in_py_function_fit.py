import keras
import numpy as np
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)


def loss_fn(y, p):
    return tf.py_function(lambda a, b: np.mean((a.numpy() - b.numpy()) ** 2), [y, p], tf.float32)  # expect: left-framework
model = keras.Sequential([keras.Input((3,)), layers.Dense(1)])
model.compile("sgd", lambda y, p: tf.reshape(loss_fn(y, p), ()))
model.fit(np.random.rand(8, 3), np.random.rand(8, 1), verbose=0)  # raises: InvalidArgumentError
