import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
x = np.random.rand(8, 3).astype("float32")
y = np.random.rand(8, 1).astype("float32")

inputs = keras.Input((3,))
level = keras.layers.Dense(4, activation="sigmoid")(inputs)
stepped = keras.ops.floor(level * 8)  # expect: non-differentiable
model = keras.Model(inputs, keras.layers.Dense(1)(stepped))
model.compile(optimizer="sgd", loss="mse", run_eagerly=True)
model.fit(x, y, batch_size=4, verbose=0)
