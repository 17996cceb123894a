import keras
import numpy as np
from keras import layers

keras.utils.set_random_seed(0)
generator = keras.Sequential([keras.Input((3,)), layers.Dense(8, "relu"), layers.Dense(4)])
critic = keras.Sequential([keras.Input((4,)), layers.Dense(8, "relu"), layers.Dense(1, "sigmoid")])
critic.compile("adam", "binary_crossentropy")
stacked = keras.Sequential([generator, critic])
stacked.compile("adam", "binary_crossentropy")
for step in range(3):
    noise = np.random.randn(8, 3)
    fake = generator.predict(noise, verbose=0)
    critic.trainable = True
    critic.train_on_batch(np.concatenate([np.random.rand(8, 4), fake]), np.repeat([1.0, 0.0], 8))
    critic.trainable = False
    stacked.train_on_batch(noise, np.ones(8))
