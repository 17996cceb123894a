import keras
import numpy as np
import tensorflow as tf

keras.utils.set_random_seed(0)
w = tf.Variable([1.0, 2.0])
def f(x):
    return np.sin(x.numpy())  # expect: left-framework
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(tf.py_function(f, [w * 2], tf.float32))
print(tape.gradient(loss, w))
