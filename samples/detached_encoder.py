# A `stop_gradient` left over from pre-training starves the encoder.
import tensorflow as tf

x = tf.constant([[1.0, 0.5], [0.2, 1.5]])
encoder = tf.Variable([[0.6], [-0.3]])
decoder = tf.Variable([[0.8, 0.4]])

with tf.GradientTape() as tape:
    code = tf.tanh(tf.matmul(x, encoder))
    reconstruction = tf.matmul(tf.stop_gradient(code), decoder)
    loss = tf.reduce_mean(tf.square(reconstruction - x))

gradients = tape.gradient(loss, [encoder, decoder])
