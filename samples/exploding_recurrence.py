# A recurrent matrix that stretches the state multiplies the gradient at each of 40 steps.
import tensorflow as tf

tf.random.set_seed(0)
sequence = tf.random.normal([40, 1, 2])
recurrent = tf.Variable([[1.2, 0.9], [-0.9, 1.2]])

with tf.GradientTape() as tape:
    state = tf.zeros([1, 2])
    for t in range(40):
        state = tf.matmul(state, recurrent) + sequence[t]
    loss = tf.reduce_sum(tf.abs(state))

gradient = tape.gradient(loss, recurrent)
