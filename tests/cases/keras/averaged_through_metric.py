import keras
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)
model = keras.Sequential([keras.Input((5,)), layers.Dense(8, "relu"), layers.Dense(5)])
smoothness = keras.metrics.Mean()
opt = keras.optimizers.Adam()
for step in range(3):
    x = tf.random.normal((8, 5))
    with tf.GradientTape() as tape:
        rebuilt = model(x)
        penalty = smoothness(tf.abs(rebuilt[:, 1:] - rebuilt[:, :-1]))  # expect: stateful-break
        loss = tf.reduce_mean(tf.square(rebuilt - x)) + 0.1 * penalty
    opt.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
