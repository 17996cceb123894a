# A large negative bias switches every ReLU off, so the layer's gradient is zero.
import tensorflow as tf

tf.random.set_seed(0)
x = tf.random.uniform([16, 4])
y = tf.random.normal([16, 1])
kernel = tf.Variable(tf.random.normal([4, 8], stddev=0.5))
bias = tf.Variable(tf.fill([8], -10.0))
readout = tf.random.normal([8, 1])

with tf.GradientTape() as tape:
    hidden = tf.nn.relu(tf.matmul(x, kernel) + bias)
    loss = tf.reduce_mean(tf.square(tf.matmul(hidden, readout) - y))

gradients = tape.gradient(loss, [kernel, bias])
