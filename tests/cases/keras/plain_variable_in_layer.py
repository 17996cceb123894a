import keras
import numpy as np
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)


class Positions(layers.Layer):
    def __init__(self):
        super().__init__()
        self.offsets = tf.Variable(tf.zeros((6, 4)))  # expect: never-updated
        self.strength = tf.Variable(0.0)
        self.spread = tf.Variable(2.0, trainable=False)

    def call(self, x):
        return self.spread * x + (1 + self.strength) * self.offsets


positions = Positions()
model = keras.Sequential([keras.Input((6, 3)), layers.Dense(4), positions, layers.Flatten(), layers.Dense(1)])
model.compile("adam", "mse")
warm_up = keras.callbacks.LambdaCallback(on_epoch_begin=lambda epoch, logs: positions.strength.assign(0.1 * epoch))
model.fit(np.random.randn(160, 6, 3), np.random.randn(160, 1), batch_size=8, epochs=3, callbacks=[warm_up], verbose=0)
