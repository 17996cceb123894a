# `where` hides `log(0)` from the loss, but not from the gradient.
import tensorflow as tf

probabilities = tf.Variable([0.7, 0.3, 0.0])

with tf.GradientTape() as tape:
    possible = probabilities > 0.0
    logs = tf.math.log(probabilities)
    entropy = -tf.reduce_sum(probabilities * tf.where(possible, logs, 0.0))

print(entropy)
print(tape.gradient(entropy, probabilities))
