# NONE beside ZERO: zeros hide a missing gradient, and do not mend it.
import tensorflow as tf

x = tf.Variable([1.0, 2.0])
z = tf.Variable([[3.0, 4.0]])

with tf.GradientTape(persistent=True) as tape:
    loss = tf.reduce_sum(x * x)

print(tape.gradient(loss, z, unconnected_gradients=tf.UnconnectedGradients.NONE))
print(tape.gradient(loss, z, unconnected_gradients=tf.UnconnectedGradients.ZERO))
