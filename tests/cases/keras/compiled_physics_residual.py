import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
t = tf.constant(np.linspace(0, 1, 6, dtype="float32")[:, None])
net = keras.Sequential([keras.Input((1,)), keras.layers.Dense(6, activation="tanh"), keras.layers.Dense(1)])
optimizer = keras.optimizers.Adam(1e-2)
solution = tf.function(lambda at: net(at))

@tf.function
def damping(at):
    u = net(at)
    return tf.gradients(tf.gradients(u, at)[0], at)[0] + u

for _ in range(2):
    with tf.GradientTape() as tape:
        with tf.GradientTape() as inner:
            inner.watch(t)
            u = solution(t)
        decay = inner.gradient(u, t) + u
        loss = tf.reduce_mean(decay ** 2) + tf.reduce_mean(damping(t) ** 2) + (u[0, 0] - 1.0) ** 2
    optimizer.apply(tape.gradient(loss, net.trainable_weights), net.trainable_weights)
print(float(loss))
