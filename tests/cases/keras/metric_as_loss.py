# raises: ValueError
import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
x = np.random.rand(8, 3).astype("float32")
y = np.random.rand(8, 1).astype("float32")
model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
error = keras.metrics.MeanSquaredError()
optimizer = keras.optimizers.Adam()

@tf.function
def step(features, target):
    with tf.GradientTape() as tape:
        loss = error(target, model(features))  # expect: stateful-break
    optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))

step(x, y)
