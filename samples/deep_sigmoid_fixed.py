# Repaired: residual connections carry the gradient past each layer.
import tensorflow as tf

tf.random.set_seed(0)
x = tf.random.normal([16, 8])
y = tf.random.normal([16, 8])
weights = [tf.Variable(tf.random.normal([8, 8], stddev=0.35)) for _ in range(16)]

with tf.GradientTape() as tape:
    hidden = x
    for w in weights:
        hidden = hidden + tf.sigmoid(tf.matmul(hidden, w)) - 0.5
    loss = tf.reduce_mean(tf.square(hidden - y))

gradients = tape.gradient(loss, weights)
