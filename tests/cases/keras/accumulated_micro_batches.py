import keras
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)
model = keras.Sequential([keras.Input((5,)), layers.Dense(8, "gelu"), layers.Dense(1)])
opt = keras.optimizers.SGD(0.05)
sums = [tf.Variable(tf.zeros_like(w), trainable=False) for w in model.trainable_weights]


@tf.function
def accumulate(x, y):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(model(x, training=True) - y)) / 2
    for total, gradient in zip(sums, tape.gradient(loss, model.trainable_weights)):
        total.assign_add(gradient)
    return loss


for step in range(6):
    accumulate(tf.random.normal((8, 5)), tf.random.normal((8, 1)))
    if step % 2 == 1:
        opt.apply_gradients(zip([tf.identity(total) for total in sums], model.trainable_weights))
        for total in sums:
            total.assign(tf.zeros_like(total))
