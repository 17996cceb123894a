# Healthy: a backbone is frozen on purpose, and only the head is trained.
import tensorflow as tf

tf.random.set_seed(0)
images = tf.random.normal([8, 6])
labels = tf.constant([0, 1, 2, 1, 0, 2, 1, 0])
backbone = tf.Variable(tf.random.normal([6, 4], stddev=0.5))
head = tf.Variable(tf.random.normal([4, 3], stddev=0.5))

for step in range(5):
    with tf.GradientTape() as tape:
        features = tf.stop_gradient(tf.tanh(tf.matmul(images, backbone)))
        logits = tf.matmul(features, head)
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    head.assign_sub(0.5 * tape.gradient(loss, head))
