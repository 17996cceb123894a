# Healthy: Q-learning holds its target still with `stop_gradient`.
import tensorflow as tf

states = tf.constant([[1.0, 0.0], [0.0, 1.0]])
next_states = tf.constant([[0.0, 1.0], [1.0, 1.0]])
actions = tf.one_hot([0, 1], 2)
rewards = tf.constant([1.0, -0.5])
q_weights = tf.Variable([[0.2, -0.1], [0.4, 0.3]])

with tf.GradientTape() as tape:
    value = tf.reduce_sum(tf.matmul(states, q_weights) * actions, axis=1)
    best_next = tf.reduce_max(tf.matmul(next_states, q_weights), axis=1)
    target = tf.stop_gradient(rewards + 0.9 * best_next)
    loss = tf.reduce_mean(tf.square(target - value))

gradient = tape.gradient(loss, q_weights)
