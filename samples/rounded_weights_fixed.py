# Repaired: a straight-through estimator rounds forward and is the identity backward.
import tensorflow as tf

x = tf.constant([[1.0, 2.0], [0.5, -1.0]])
y = tf.constant([[1.0], [0.0]])
weights = tf.Variable([[0.37], [-0.62]])

with tf.GradientTape() as tape:
    quantised = weights + tf.stop_gradient(tf.round(weights * 8.0) / 8.0 - weights)
    loss = tf.reduce_mean(tf.square(tf.matmul(x, quantised) - y))

gradient = tape.gradient(loss, weights)
