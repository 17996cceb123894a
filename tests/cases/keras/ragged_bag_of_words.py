import keras
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)
table = tf.Variable(tf.random.normal((20, 6)))
head = layers.Dense(2)
head.build((None, 6))
opt = keras.optimizers.Adagrad(0.1)


@tf.function
def train(words, labels):
    with tf.GradientTape() as tape:
        bags = tf.reduce_sum(tf.ragged.map_flat_values(tf.nn.embedding_lookup, table, words), axis=1)
        logits = tf.map_fn(lambda bag: head(bag[None])[0], bags)
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
    weights = [table, *head.trainable_weights]
    opt.apply_gradients(zip(tape.gradient(loss, weights), weights))


for step in range(3):
    train(tf.ragged.constant([[1, 2, 3], [], [step + 4, 9]]), tf.constant([0, 1, 1]))
