import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
real = tf.constant(np.random.rand(8, 3).astype("float32"))
fake = tf.constant(np.random.rand(8, 3).astype("float32"))
critic = keras.Sequential([keras.Input((3,)), keras.layers.Dense(5, activation="tanh"), keras.layers.Dense(1, use_bias=False)])
optimizer = keras.optimizers.RMSprop()

@tf.function
def step():
    with tf.GradientTape() as inner:
        inner.watch(real)
        score = critic(real)  # expect: outside-tape
    slope = tf.norm(inner.gradient(score, real), axis=1)  # accept: outside-tape
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(critic(fake)) - tf.reduce_mean(critic(real)) + 10.0 * tf.reduce_mean((slope - 1.0) ** 2)
    optimizer.apply(tape.gradient(loss, critic.trainable_weights), critic.trainable_weights)

step()
