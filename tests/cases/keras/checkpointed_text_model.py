import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
sentences = tf.constant(["a good film", "a dull film", "good good", "so dull"])
liked = tf.constant([[1.0], [0.0], [1.0], [0.0]])
vectorize = keras.layers.TextVectorization(output_sequence_length=3)
vectorize.adapt(sentences)
embed = keras.layers.Embedding(vectorize.vocabulary_size(), 4)
reader = keras.layers.Bidirectional(keras.layers.GRU(3))
block = keras.Sequential([keras.Input((6,)), keras.layers.Dense(4, activation="tanh"), keras.layers.Dense(1)])
reader(embed(vectorize(sentences)))
weights = embed.trainable_weights + reader.trainable_weights + block.trainable_weights
optimizer = keras.optimizers.Adam()

@tf.custom_gradient
def reverse_gradient(h):
    return tf.identity(h), lambda incoming: -0.5 * incoming

@tf.function
def step(text):
    with tf.GradientTape() as tape:
        state = reverse_gradient(reader(embed(vectorize(text))))
        logit = tf.recompute_grad(lambda h: block(h))(state)
        loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(liked, logit))
    optimizer.apply(tape.gradient(loss, weights), weights)
    return loss

print(float(step(sentences)), float(step(sentences)))
