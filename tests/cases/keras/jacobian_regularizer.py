import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
x = tf.constant(np.random.rand(4, 3).astype("float32"))
encoder = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2, activation="sigmoid")])
decoder = keras.Sequential([keras.Input((2,)), keras.layers.Dense(3)])
weights = encoder.trainable_weights + decoder.trainable_weights
optimizer = keras.optimizers.Adam()

def step():
    with tf.GradientTape() as tape:
        with tf.GradientTape() as inner:
            inner.watch(x)
            code = encoder(x)
        contraction = tf.reduce_sum(inner.batch_jacobian(code, x) ** 2)
        loss = tf.reduce_mean((decoder(code) - x) ** 2) + 0.1 * contraction
    optimizer.apply(tape.gradient(loss, weights), weights)
    return loss

print(float(step()), float(tf.function(step)()))
