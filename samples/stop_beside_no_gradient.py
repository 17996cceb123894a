# `stop_gradient` cuts one use of a tensor; `no_gradient` declares a whole op non-differentiable.
import tensorflow as tf

tf.no_gradient("AdjustContrastv2")

gain = tf.Variable(2.0)
image = tf.Variable([[[0.2], [0.4]], [[0.6], [0.9]]])

with tf.GradientTape() as tape:
    adjusted = tf.image.adjust_contrast(image, 1.5)
    loss = tf.reduce_sum(tf.stop_gradient(gain) * adjusted)

print(tape.gradient(loss, [gain, image]))
