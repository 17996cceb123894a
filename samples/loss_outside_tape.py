# The loss is computed after the tape's block has ended.
import tensorflow as tf

x = tf.constant([[1.0, 2.0], [2.0, 0.5]])
y = tf.constant([[1.0], [0.0]])
weights = tf.Variable([[0.3], [-0.2]])

with tf.GradientTape() as tape:
    prediction = tf.sigmoid(tf.matmul(x, weights))
loss = tf.reduce_mean(tf.square(prediction - y))

gradient = tape.gradient(loss, weights)
