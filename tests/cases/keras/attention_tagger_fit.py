import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
tokens = np.random.randint(1, 12, size=(8, 6))
tokens[:4, 4:] = 0
tags = np.random.randint(0, 3, size=(8, 6))

inputs = keras.Input((6,), dtype="int32")
h = keras.layers.Embedding(12, 8, mask_zero=True)(inputs)
attended = keras.layers.MultiHeadAttention(2, 4, dropout=0.1)(h, h, use_causal_mask=True)
h = keras.layers.LayerNormalization()(h + attended)
h = h + keras.layers.Dense(8)(keras.layers.Dense(16, activation="gelu")(h))
model = keras.Model(inputs, keras.layers.Dense(3)(keras.layers.Activation("swish")(h)))
model.compile(keras.optimizers.AdamW(1e-2), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
print(model.fit(tokens, tags, batch_size=4, verbose=0).history)
