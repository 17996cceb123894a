# Repaired: `assign_sub` updates the variable in place.
import tensorflow as tf

x = tf.constant([1.0, 2.0, 3.0])
y = tf.constant([2.0, 4.0, 6.0])
slope = tf.Variable(0.5)

for step in range(3):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(slope * x - y))
    gradient = tape.gradient(loss, slope)
    print(step, type(slope).__name__, gradient)
    slope.assign_sub(0.1 * gradient)
