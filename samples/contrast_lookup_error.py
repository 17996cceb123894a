# `adjust_contrast` has no entry in the gradient registry, so the query raises LookupError.
import tensorflow as tf

image = tf.Variable([[[0.2], [0.4]], [[0.6], [0.9]]])

with tf.GradientTape() as tape:
    augmented = tf.image.adjust_contrast(image, 1.5)
    loss = tf.reduce_mean(tf.square(augmented - 0.5))

gradient = tape.gradient(loss, image)
