import tensorflow as tf

x = tf.constant([[0.9, 0.1], [0.2, 0.8]])
gate = tf.Variable([0.4, -0.3])
with tf.GradientTape() as tape:
    soft = tf.sigmoid(gate)
    hard = tf.cast(soft > 0.5, tf.float32)
    mask = tf.stop_gradient(hard) - tf.stop_gradient(soft) + soft
    loss = tf.reduce_mean((x * mask - 1.0) ** 2) + 0.1 * tf.reduce_sum(mask)
g = tape.gradient(loss, gate)
