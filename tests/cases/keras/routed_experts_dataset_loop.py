import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
x = np.random.rand(12, 3).astype("float32")
y = np.random.rand(12, 1).astype("float32")
common, rare = (keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)]) for _ in range(2))
weights = common.trainable_weights + rare.trainable_weights
optimizer = keras.optimizers.SGD(0.1)
optimizer.build(weights)

@tf.function
def epoch(batches):
    total = 0.0
    for features, target in batches:
        with tf.GradientTape() as tape:
            if tf.reduce_mean(features) > 0.95:
                guess = rare(features)
            else:
                guess = common(features)
            loss = tf.reduce_mean(tf.abs(guess - target))
        optimizer.apply(tape.gradient(loss, weights), weights)
        total += loss
    return total

print(float(epoch(tf.data.Dataset.from_tensor_slices((x, y)).batch(4))))
