# Repaired: the gradient flows through the code to the encoder.
import tensorflow as tf

x = tf.constant([[1.0, 0.5], [0.2, 1.5]])
encoder = tf.Variable([[0.6], [-0.3]])
decoder = tf.Variable([[0.8, 0.4]])

with tf.GradientTape() as tape:
    code = tf.tanh(tf.matmul(x, encoder))
    reconstruction = tf.matmul(code, decoder)
    loss = tf.reduce_mean(tf.square(reconstruction - x))

gradients = tape.gradient(loss, [encoder, decoder])
