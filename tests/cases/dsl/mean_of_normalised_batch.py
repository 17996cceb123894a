import tensorflow as tf

x = tf.constant([[0.3, 1.1], [0.7, -0.2], [-0.5, 0.4]])
w = tf.Variable([[0.5, 0.1], [0.2, -0.7]])
with tf.GradientTape() as tape:
    h = x @ w
    mean, var = tf.nn.moments(h, [0])  # accept: zero-gradient
    out = (h - mean) / tf.sqrt(var + 1e-5)  # expect: zero-gradient
    loss = tf.reduce_mean(out)
g = tape.gradient(loss, w)
