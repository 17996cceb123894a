# A healthy transformer block, with causal attention and two residual paths.
import keras
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)
text = tf.random.uniform([4, 9], maxval=50, dtype=tf.int32)

tokens = keras.Input((8,), dtype="int32")
stream = layers.Embedding(50, 16)(tokens)
normalized = layers.LayerNormalization()(stream)
stream = stream + layers.MultiHeadAttention(2, 8)(normalized, normalized, use_causal_mask=True)
widened = layers.Dense(64, activation="gelu")(layers.LayerNormalization()(stream))
stream = stream + layers.Dense(16)(widened)
model = keras.Model(tokens, layers.Dense(50, name="next_token")(stream), name="block")
cross_entropy = keras.losses.SparseCategoricalCrossentropy(from_logits=True)

with tf.GradientTape() as tape:
    loss = cross_entropy(text[:, 1:], model(text[:, :-1], training=True))

gradients = tape.gradient(loss, model.trainable_variables)
