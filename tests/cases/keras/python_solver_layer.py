import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
x = np.random.rand(8, 3).astype("float32")
y = np.random.rand(8, 2).astype("float32")
calls = []

def smooth(h):
    calls.append(len(h))
    return tf.tanh(h) * 0.5

@tf.custom_gradient
def external_sine(h):
    def rule(incoming):
        return incoming * tf.numpy_function(np.sin, [h], tf.float32)
    return tf.ensure_shape(tf.numpy_function(np.sin, [h], tf.float32), h.shape), rule

class Solver(keras.layers.Layer):
    def call(self, h):
        smoothed = tf.ensure_shape(tf.py_function(smooth, [h], tf.float32), h.shape)
        return external_sine(smoothed)  # expect: wrong-gradient

model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2), Solver()])
model.compile(optimizer="sgd", loss="mse")
print(model.fit(x, y, batch_size=4, verbose=0).history, calls)
