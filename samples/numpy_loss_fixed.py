# Repaired: `tf.reduce_mean` keeps the loss on the tape.
import tensorflow as tf

x = tf.constant([1.0, 2.0, 3.0])
y = tf.constant([2.0, 4.0, 6.0])
w = tf.Variable(1.5)

with tf.GradientTape() as tape:
    squared_error = tf.square(w * x - y)
    loss = tf.reduce_mean(squared_error)

gradient = tape.gradient(loss, w)
