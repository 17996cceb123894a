# raises: LookupError
import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
images = tf.constant(np.random.rand(2, 4, 4, 3).astype("float32"))
painter = keras.Sequential([keras.Input((4, 4, 3)), keras.layers.Conv2D(3, 1, activation="sigmoid")])

@tf.function
def augment(batch):
    return tf.image.adjust_hue(batch, 0.1)  # expect: unregistered-gradient

with tf.GradientTape() as tape:
    loss = tf.reduce_mean(tf.square(augment(painter(images)) - images))
print(tape.gradient(loss, painter.trainable_weights))
