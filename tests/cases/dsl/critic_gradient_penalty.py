import tensorflow as tf

real = tf.constant([[1.0, 0.5], [0.2, -0.4]])
fake = tf.constant([[0.1, 0.3], [-0.6, 0.9]])
p = {"w1": tf.Variable([[0.4, -0.3], [0.2, 0.6]]), "b1": tf.Variable([0.1, -0.1]), "w2": tf.Variable([[0.5], [-0.7]]), "b2": tf.Variable([0.0])}
def critic(x):
    return tf.tanh(x @ p["w1"] + p["b1"]) @ p["w2"] + p["b2"]
with tf.GradientTape() as tape:
    mixed = 0.3 * real + 0.7 * fake
    with tf.GradientTape() as inner:
        inner.watch(mixed)
        score = critic(mixed)
    slope = tf.norm(inner.gradient(score, mixed), axis=1)
    loss = tf.reduce_mean(critic(fake)) - tf.reduce_mean(critic(real)) + 10.0 * tf.reduce_mean((slope - 1.0) ** 2)
grads = tape.gradient(loss, p)
