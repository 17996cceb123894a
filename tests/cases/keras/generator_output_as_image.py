import keras
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)
generator = keras.Sequential([keras.Input((4,)), layers.Dense(16, "sigmoid"), layers.Reshape((4, 4, 1))])
judge = keras.Sequential([keras.Input((4, 4, 1)), layers.Rescaling(1 / 255), layers.Flatten(), layers.Dense(1)])
opt = keras.optimizers.Adam()
with tf.GradientTape() as tape:
    pixels = tf.image.convert_image_dtype(generator(tf.random.normal((8, 4))), tf.uint8)  # expect: integer-path
    loss = tf.reduce_mean(tf.nn.softplus(-judge(tf.cast(pixels, tf.float32))))
gradients = tape.gradient(loss, generator.trainable_weights)
opt.apply_gradients(zip(gradients, generator.trainable_weights))  # raises: ValueError
