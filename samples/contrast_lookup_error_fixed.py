# Repaired: the same contrast change, written with ops that have gradients.
import tensorflow as tf

image = tf.Variable([[[0.2], [0.4]], [[0.6], [0.9]]])

with tf.GradientTape() as tape:
    mean = tf.reduce_mean(image, axis=[0, 1], keepdims=True)
    augmented = (image - mean) * 1.5 + mean
    loss = tf.reduce_mean(tf.square(augmented - 0.5))

gradient = tape.gradient(loss, image)
