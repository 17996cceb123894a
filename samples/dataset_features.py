# Features pass through a dataset, whose iterator hands out new tensors with no history.
import tensorflow as tf

x = tf.constant([[1.0, 2.0], [0.5, -1.0]])
projection = tf.Variable([[0.3], [0.7]])

with tf.GradientTape() as tape:
    features = tf.matmul(x, projection)
    rows = iter(tf.data.Dataset.from_tensor_slices(features))
    loss = tf.reduce_sum(tf.square(next(rows)))

gradient = tape.gradient(loss, projection)
