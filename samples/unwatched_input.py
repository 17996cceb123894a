# A saliency map asks for the gradient of an input that the tape does not watch.
import tensorflow as tf

pixels = tf.constant([[0.2, 0.7, 0.1]])
weights = tf.Variable([[1.0, -1.0], [0.5, 2.0], [-0.5, 0.3]])

with tf.GradientTape() as tape:
    logits = tf.matmul(pixels, weights)
    score = logits[0, 1]

saliency = tape.gradient(score, pixels)
print(saliency)
