# Repaired: a persistent tape answers any number of queries.
import tensorflow as tf

x = tf.constant([1.0, 2.0])
actor = tf.Variable([0.5, -0.5])
critic = tf.Variable([0.1, 0.3])

with tf.GradientTape(persistent=True) as tape:
    actor_loss = -tf.reduce_sum(tf.tanh(actor * x))
    critic_loss = tf.square(tf.reduce_sum(critic * x) - 1.0)

actor_gradient = tape.gradient(actor_loss, actor)
critic_gradient = tape.gradient(critic_loss, critic)
