import keras
import numpy as np
from keras import layers

keras.utils.set_random_seed(0)
model = keras.Sequential()
model.add(keras.Input((8, 8, 1)))
model.add(layers.Conv2D(4, 3, activation="relu"))
model.add(layers.GlobalAveragePooling2D())
model.add(layers.Dense(1))
model.add(layers.Softmax())  # expect: zero-gradient
model.compile("adam", "mean_squared_error", metrics=["accuracy"])
model.fit(np.random.rand(24, 8, 8, 1), np.random.randint(2, size=(24, 1)), batch_size=8, verbose=0)
