import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
keras.mixed_precision.set_global_policy("mixed_float16")
x = np.random.rand(32, 4).astype("float32")
y = 20 * np.random.rand(32, 1).astype("float32")

model = keras.Sequential([
    keras.Input((4,)),
    keras.layers.Dense(8, activation="relu"),
    keras.layers.Dense(1, dtype="float32"),
])
model.compile(optimizer="adam", loss="mse")
print(model.fit(x, y, batch_size=4, epochs=2, verbose=0).history)
