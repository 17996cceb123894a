# Repaired: cross-entropy is a smooth stand-in for the error rate.
import tensorflow as tf

features = tf.constant([[1.0, 0.5], [0.2, 1.5], [0.9, 0.1]])
labels = tf.constant([1, 1, 0], dtype=tf.int64)
weights = tf.Variable([[0.4, -0.1], [0.2, 0.6]])

with tf.GradientTape() as tape:
    logits = tf.matmul(features, weights)
    errors = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    loss = tf.reduce_mean(errors)

gradient = tape.gradient(loss, weights)
