import tensorflow as tf

K = tf.keras.backend
x = tf.constant([[0.3, 0.9], [1.0, -0.2]])
truth = tf.constant([[1.0], [0.0]])
w = tf.Variable(tf.constant_initializer(0.25)([2, 1]))
b = tf.Variable(tf.zeros_initializer()(shape=(1,)))
optimizer = tf.optimizers.SGD(0.1)
for _ in range(2):
    with tf.GradientTape() as tape:
        p = K.sigmoid(K.dot(x, w) + b)
        hits = K.sum(K.round(K.clip(truth * p, 0, 1)))  # expect: non-differentiable
        loss = K.mean(tf.losses.mse(truth, p)) - hits / K.sum(truth)
    optimizer.apply_gradients(zip(tape.gradient(loss, [w, b]), [w, b]))
