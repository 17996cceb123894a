import numpy as np
import keras

keras.utils.set_random_seed(7)
x = np.random.rand(16, 3).astype("float32")
y = np.random.rand(16, 1).astype("float32")

class Affine(keras.layers.Layer):
    def build(self, shape):
        self.slope = self.add_weight(shape=(3, 1), name="slope")
        self.offset = self.add_weight(shape=(1,), name="offset")  # expect: unconnected

    def call(self, h):
        return h @ self.slope

model = keras.Sequential([keras.Input((3,)), Affine()])
model.compile("sgd", "mse")
model.fit(x, y, verbose=0)
