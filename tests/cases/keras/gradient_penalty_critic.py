import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
real = tf.constant(np.random.rand(8, 3).astype("float32"))
generator = keras.Sequential([keras.Input((2,)), keras.layers.Dense(3)])
critic = keras.Sequential([keras.Input((3,)), keras.layers.Dense(5, activation="tanh"), keras.layers.Dense(1, use_bias=False)])
critic_optimizer, generator_optimizer = keras.optimizers.RMSprop(), keras.optimizers.RMSprop()

def penalty(fake):
    share = tf.random.uniform((8, 1))
    mixed = share * real + (1 - share) * fake
    with tf.GradientTape() as inner:
        inner.watch(mixed)
        score = critic(mixed)
    slope = tf.norm(inner.gradient(score, mixed), axis=1)
    return tf.reduce_mean((slope - 1.0) ** 2)

@tf.function
def step():
    for _ in range(2):
        with tf.GradientTape() as tape:
            fake = generator(tf.random.normal((8, 2)))
            loss = tf.reduce_mean(critic(fake)) - tf.reduce_mean(critic(real)) + 10.0 * penalty(fake)
        critic_optimizer.apply(tape.gradient(loss, critic.trainable_weights), critic.trainable_weights)
    with tf.GradientTape() as tape:
        fooled = -tf.reduce_mean(critic(generator(tf.random.normal((8, 2)))))
    generator_optimizer.apply(tape.gradient(fooled, generator.trainable_weights), generator.trainable_weights)
    return loss

print([float(step()) for _ in range(3)])
