# Repaired: an orthogonal recurrent matrix keeps the size of the gradient.
import tensorflow as tf

tf.random.set_seed(0)
sequence = tf.random.normal([40, 1, 2])
recurrent = tf.Variable([[0.8, 0.6], [-0.6, 0.8]])

with tf.GradientTape() as tape:
    state = tf.zeros([1, 2])
    for t in range(40):
        state = tf.matmul(state, recurrent) + sequence[t]
    loss = tf.reduce_sum(tf.abs(state))

gradient = tape.gradient(loss, recurrent)
