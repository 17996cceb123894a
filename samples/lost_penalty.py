# The weights get a gradient, but none of it comes from the penalty, which became a Python number.
import tensorflow as tf

x = tf.constant([[1.0, 2.0], [2.0, 0.5]])
y = tf.constant([[1.0], [2.0]])
weights = tf.Variable([[1.5], [-2.0]])

with tf.GradientTape() as tape:
    fit = tf.reduce_mean(tf.square(tf.matmul(x, weights) - y))
    penalty = float(tf.reduce_sum(tf.square(weights)))
    loss = fit + 0.1 * penalty

gradient = tape.gradient(loss, weights)
