import keras
import numpy as np
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)


def masked_loss(labels, logits):
    losses = keras.losses.sparse_categorical_crossentropy(labels, logits, from_logits=True)
    mask = tf.cast(tf.not_equal(labels, 0), losses.dtype)
    return tf.math.divide_no_nan(tf.reduce_sum(losses * mask), tf.reduce_sum(mask))


tokens = keras.Input((6,), dtype="int32")
hidden = layers.Embedding(12, 8)(tokens)
attended = layers.MultiHeadAttention(2, 4)(hidden, hidden, use_causal_mask=True)
hidden = layers.LayerNormalization()(hidden + attended)
model = keras.Model(tokens, layers.Dense(12)(hidden))
model.compile(keras.optimizers.AdamW(clipnorm=1.0), masked_loss)
text = np.random.randint(1, 12, (16, 7))
text[:, 5:] = 0
model.fit(text[:, :-1], text[:, 1:], batch_size=8, epochs=2, verbose=0)
