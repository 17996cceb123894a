# Repaired: the prediction adds the bias.
import tensorflow as tf

x = tf.constant([[1.0, 2.0], [2.0, 0.5], [3.0, 1.0]])
y = tf.constant([[4.0], [3.0], [6.0]])
weights = tf.Variable([[0.5], [-0.5]])
bias = tf.Variable([0.0])

with tf.GradientTape() as tape:
    prediction = tf.matmul(x, weights) + bias
    loss = tf.reduce_mean(tf.square(prediction - y))

gradients = tape.gradient(loss, [weights, bias])
