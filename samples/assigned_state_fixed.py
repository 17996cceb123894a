# Repaired: the state is a tensor, so each step stays on the tape.
import tensorflow as tf

signal = tf.constant([1.0, 0.5, 2.0, 1.5])
decay = tf.Variable(0.8)
state = tf.constant(0.0)

with tf.GradientTape() as tape:
    for sample in signal:
        state = decay * state + (1.0 - decay) * sample
    loss = tf.square(state - 1.2)

gradient = tape.gradient(loss, decay)
