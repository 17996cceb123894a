import tensorflow as tf

a = tf.Variable(0.7, dtype=tf.float64)
with tf.GradientTape() as tape:
    k = a * 2
    slope = (tf.sin(k * (1 + 1e-7)) - tf.sin(k)) / 1e-7
    loss = (slope - 1) ** 2
g = tape.gradient(loss, a)
