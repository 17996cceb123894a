import tensorflow as tf

chosen = tf.constant([[1.0, 0.5], [0.2, -0.4]])
rejected = tf.constant([[0.1, 0.3], [-0.6, 0.9]])
w = tf.Variable([[0.5], [-0.7]])
b = tf.Variable([0.1])
def reward(x):
    return x @ w + b
with tf.GradientTape() as tape:
    loss = -tf.reduce_mean(tf.math.log_sigmoid(reward(chosen) - reward(rejected)))
g = tape.gradient(loss, [w, b])
