import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
x = np.random.rand(16, 3).astype("float32")
y = np.random.rand(16, 1).astype("float32")

model = keras.Sequential([
    keras.Input((3,)),
    keras.layers.Dense(4, activation="relu", bias_initializer=keras.initializers.Constant(-5.0)),  # expect: zero-gradient
    keras.layers.Dense(1),
])
model.compile(optimizer="adam", loss="mse", jit_compile=True, steps_per_execution=2)
print(model.fit(x, y, batch_size=4, verbose=0).history)
