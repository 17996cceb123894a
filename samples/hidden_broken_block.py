# Two blocks are broken, one behind the other; `--components` probes each alone.
import tensorflow as tf

x = tf.constant([[1.0, 2.0], [0.5, -1.0]])
embedding = tf.Variable([[0.3, -0.2], [0.5, 0.1]])
readout = tf.Variable([[0.7], [-0.4]])


def embed(inputs):
    return tf.tanh(tf.matmul(inputs, embedding))


def quantise(features):
    return tf.round(features * 4.0) / 4.0


def centre(features):
    return tf.constant(features.numpy() - 0.5)


def predict(features):
    return tf.matmul(features, readout)


with tf.GradientTape() as tape:
    loss = tf.reduce_mean(tf.square(predict(centre(quantise(embed(x))))))

gradients = tape.gradient(loss, [embedding, readout])
