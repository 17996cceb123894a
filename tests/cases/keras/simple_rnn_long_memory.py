import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
steps = np.random.rand(4, 60, 2).astype("float32")
first = steps[:, 0, :1]

model = keras.Sequential([
    keras.Input((60, 2)),
    keras.layers.Dense(4),
    keras.layers.SimpleRNN(8, activation=None, recurrent_initializer=keras.initializers.Orthogonal(gain=1.5)),  # expect: exploding-gradient
    keras.layers.Dense(1),
])
model.compile(optimizer="adam", loss="mae")
print(model.fit(steps, first, batch_size=4, verbose=0).history)
