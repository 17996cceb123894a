import keras
import numpy as np
from keras import layers

keras.utils.set_random_seed(0)
inputs = keras.Input((10, 10, 2))
maps = layers.Conv2D(4, 3, use_bias=False)(inputs)
maps = layers.GroupNormalization(groups=-1, scale=False, beta_initializer="ones")(maps)  # expect: zero-gradient
pooled = layers.GlobalAveragePooling2D()(maps)
model = keras.Model(inputs, layers.Dense(2)(pooled))
model.compile("sgd", "mse")
model.fit(np.random.rand(24, 10, 10, 2), np.random.randn(24, 2), batch_size=8, verbose=0)
