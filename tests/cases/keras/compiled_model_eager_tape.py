import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
x = tf.constant(np.random.rand(8, 3).astype("float32"))
y = tf.constant(np.random.rand(8, 1).astype("float32"))
encoder = keras.Sequential([keras.Input((3,)), keras.layers.Dense(4)])
head = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
optimizer = keras.optimizers.SGD(0.1)

@tf.function
def forward(features):
    code = encoder(features)
    bits = tf.sign(code - 0.1)  # expect: zero-gradient
    return head(bits)

for _ in range(2):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(forward(x) - y))
    weights = encoder.trainable_weights + head.trainable_weights
    optimizer.apply(tape.gradient(loss, weights), weights)
