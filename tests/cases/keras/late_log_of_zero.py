import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
counts = np.random.rand(200, 2).astype("float32") + 0.5
counts[170] = 0
y = np.random.rand(200, 1).astype("float32")

class LogScale(keras.layers.Layer):
    def call(self, h):
        return keras.ops.log(keras.ops.square(h))  # expect: non-finite-gradient

model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(2, use_bias=False), LogScale(), keras.layers.Dense(1)])
model.compile(optimizer=keras.optimizers.SGD(1e-5), loss="mse")
print(model.fit(counts, y, batch_size=2, shuffle=False, verbose=0).history)
