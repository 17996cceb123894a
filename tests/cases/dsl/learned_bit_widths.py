import tensorflow as tf

bits = tf.Variable([3.3, 4.6])
with tf.GradientTape() as tape:
    whole = tf.round(bits) + (bits - tf.stop_gradient(bits))
    loss = tf.reduce_sum(2.0 ** -whole) + 0.01 * tf.reduce_sum(whole)
g = tape.gradient(loss, bits)
