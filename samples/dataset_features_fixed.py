# Repaired: the dataset holds the raw inputs, and the model runs on what it yields.
import tensorflow as tf

x = tf.constant([[1.0, 2.0], [0.5, -1.0]])
projection = tf.Variable([[0.3], [0.7]])
batches = iter(tf.data.Dataset.from_tensor_slices(x).batch(1))

with tf.GradientTape() as tape:
    features = tf.matmul(next(batches), projection)
    loss = tf.reduce_sum(tf.square(features))

gradient = tape.gradient(loss, projection)
