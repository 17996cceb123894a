import keras
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)
encoder = keras.Sequential([keras.Input((6,)), layers.Dense(8, "relu"), layers.Dense(4)])
head = layers.Dense(3)
head.build((None, 4))
centres = tf.Variable(tf.zeros((3, 4)), trainable=False)
opt = keras.optimizers.Adam()
weights = encoder.trainable_weights + head.trainable_weights
for step in range(4):
    x, labels = tf.random.normal((12, 6)), tf.range(12) % 3
    with tf.GradientTape() as tape:
        features = encoder(x)
        centres.scatter_sub(tf.IndexedSlices(0.1 * (tf.gather(centres, labels) - features), labels))
        pull = tf.reduce_mean(tf.square(features - tf.gather(centres, labels)))
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, head(features))) + pull
    opt.apply(tape.gradient(loss, weights), weights)
