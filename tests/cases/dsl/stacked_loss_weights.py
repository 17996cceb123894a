import tensorflow as tf

mu = tf.Variable([0.5, 0.3])
with tf.GradientTape() as tape:
    fit = tf.reduce_sum((mu - 1) ** 2)
    smooth = float(tf.reduce_sum(tf.abs(mu)))  # expect: left-framework
    loss = tf.reduce_sum(tf.stack([fit, smooth]) * [1.0, 0.1])
g = tape.gradient(loss, mu)
