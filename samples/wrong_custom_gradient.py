# A hand-written gradient of softplus has a sign the wrong way round.
import tensorflow as tf


@tf.custom_gradient
def softplus(x):
    def backward(upstream):
        return upstream * tf.sigmoid(-x)

    return tf.math.log(1.0 + tf.exp(x)), backward


w = tf.Variable([-1.5, 0.5, 2.0])

with tf.GradientTape() as tape:
    loss = tf.reduce_sum(softplus(w))

gradient = tape.gradient(loss, w)
