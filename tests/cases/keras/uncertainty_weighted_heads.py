import keras
import numpy as np
from keras import layers

keras.utils.set_random_seed(0)


class Weighted(layers.Layer):
    def build(self, shape):
        self.log_variance = self.add_weight(shape=(2,), initializer="zeros", name="log_variance")

    def call(self, errors):
        self.add_loss(keras.ops.sum(keras.ops.exp(-self.log_variance) * errors + self.log_variance))
        return errors


x, depth, kind = keras.Input((6,)), keras.Input((1,)), keras.Input((1,))
shared = layers.Dense(8, "tanh")(x)
depth_error = keras.ops.mean(keras.ops.abs(layers.Dense(1)(shared) - depth))
kind_error = keras.ops.mean(keras.ops.binary_crossentropy(kind, layers.Dense(1, "sigmoid")(shared)))
model = keras.Model([x, depth, kind], Weighted()(keras.ops.stack([depth_error, kind_error])))
model.compile("adam")
data = [np.random.randn(24, 6), np.random.randn(24, 1), np.random.randint(2, size=(24, 1)).astype("float32")]
model.fit(data, batch_size=8, verbose=0)
