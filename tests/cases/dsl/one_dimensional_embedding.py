import tensorflow as tf

w = tf.Variable([[0.5], [0.2]])
with tf.GradientTape() as tape:
    e = tf.constant([[0.3, 0.9], [1.0, 0.2]]) @ w
    unit = tf.math.l2_normalize(e, axis=1)  # expect: zero-gradient
    loss = tf.reduce_sum((unit - 0.3) ** 2)
g = tape.gradient(loss, w)
