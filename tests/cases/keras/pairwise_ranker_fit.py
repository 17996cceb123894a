import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
scorer = keras.Sequential([keras.Input((4,)), keras.layers.Dense(6, activation="relu"), keras.layers.Dense(1)])
a, b = keras.Input((4,)), keras.Input((4,))
model = keras.Model([a, b], keras.layers.Subtract()([scorer(a), scorer(b)]))
model.compile("adam", keras.losses.BinaryCrossentropy(from_logits=True))
model.fit([np.random.rand(16, 4), np.random.rand(16, 4)], np.ones((16, 1)), batch_size=8, verbose=0)
