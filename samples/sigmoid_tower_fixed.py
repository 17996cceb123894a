# The same tower with SELU, and the initializer made for it, keeps its gradient.
import keras
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)
x = tf.random.normal([32, 8])
y = tf.random.normal([32, 1])

model = keras.Sequential([keras.Input((8,))], name="tower")
for _ in range(16):
    model.add(layers.Dense(8, activation="selu", kernel_initializer="lecun_normal"))
model.add(layers.Dense(1))

model.compile(optimizer="adam", loss="mse")
model.fit(x, y, epochs=3)
