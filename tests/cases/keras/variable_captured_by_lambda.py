import keras
import numpy as np
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)
scale = tf.Variable(1.0)  # expect: never-updated
inputs = keras.Input((5,))
scaled = layers.Lambda(lambda x: x * scale)(layers.Dense(4, "tanh")(inputs))  # accept: never-updated
model = keras.Model(inputs, layers.Dense(1)(scaled))
model.compile("adam", "mse")
model.fit(np.random.randn(24, 5), np.random.randn(24, 1), batch_size=8, verbose=0)
