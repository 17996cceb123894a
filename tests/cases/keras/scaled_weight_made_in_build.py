import keras
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)


class EqualizedDense(layers.Layer):
    def build(self, shape):
        self.kernel = self.add_weight(shape=(shape[-1], 3), initializer="random_normal", name="kernel")
        self.bias = self.add_weight(shape=(3,), initializer="zeros", name="bias")
        self.scaled = self.kernel * (2 / shape[-1]) ** 0.5  # expect: outside-tape

    def call(self, x):
        return x @ self.scaled + self.bias


layer = EqualizedDense()
layer.build((None, 6))
opt = keras.optimizers.SGD(0.1)
for step in range(3):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(layer(tf.random.normal((8, 6))) - 1))
    opt.apply_gradients(zip(tape.gradient(loss, layer.trainable_weights), layer.trainable_weights))
