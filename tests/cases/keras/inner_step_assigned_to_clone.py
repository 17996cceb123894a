import keras
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)


def make():
    return keras.Sequential([keras.Input((2,)), layers.Dense(6, "tanh"), layers.Dense(1)])


model, clone, opt = make(), make(), keras.optimizers.Adam()
x, y = tf.random.normal((8, 2)), tf.random.normal((8, 1))
with tf.GradientTape() as outer:
    with tf.GradientTape() as inner:
        support_loss = tf.reduce_mean(tf.square(model(x[:4]) - y[:4]))
    gradients = inner.gradient(support_loss, model.trainable_weights)
    for fast, slow, gradient in zip(clone.trainable_weights, model.trainable_weights, gradients):
        fast.assign(slow - 0.1 * gradient)  # expect: stateful-break
    query_loss = tf.reduce_mean(tf.square(clone(x[4:]) - y[4:]))
opt.apply(outer.gradient(query_loss, model.trainable_weights), model.trainable_weights)  # raises: ValueError
