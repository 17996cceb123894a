import tensorflow as tf

w = tf.Variable([[1.0, 0.2]])
with tf.GradientTape() as tape:
    z = tf.ones([1, 1]) @ w / 0.01
    e = tf.exp(z)  # expect: non-finite-gradient
    p = e / tf.reduce_sum(e)
    loss = -tf.math.log(p[0, 1])
g = tape.gradient(loss, w)
