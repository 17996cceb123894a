# A classifier is trained on its error rate, and `argmax` gives integers.
import tensorflow as tf

features = tf.constant([[1.0, 0.5], [0.2, 1.5], [0.9, 0.1]])
labels = tf.constant([1, 1, 0], dtype=tf.int64)
weights = tf.Variable([[0.4, -0.1], [0.2, 0.6]])

with tf.GradientTape() as tape:
    logits = tf.matmul(features, weights)
    predicted = tf.argmax(logits, axis=1)
    errors = tf.cast(tf.not_equal(predicted, labels), tf.float32)
    loss = tf.reduce_mean(errors)

gradient = tape.gradient(loss, weights)
