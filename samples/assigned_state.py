# A running state lives in a variable, and `assign` passes no gradient back.
import tensorflow as tf

signal = tf.constant([1.0, 0.5, 2.0, 1.5])
decay = tf.Variable(0.8)
state = tf.Variable(0.0, trainable=False)

with tf.GradientTape() as tape:
    for sample in signal:
        state.assign(decay * state + (1.0 - decay) * sample)
    loss = tf.square(state - 1.2)

gradient = tape.gradient(loss, decay)
