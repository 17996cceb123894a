import keras
import tensorflow as tf

keras.utils.set_random_seed(0)
w = tf.Variable(tf.ones((2,2))); b = tf.Variable(1.0)
with tf.GradientTape() as tape:
    y = keras.utils.normalize(keras.utils.pad_sequences(w*2, dtype="float32"))  # expect: left-framework
    loss = tf.reduce_sum(b * y)
tape.gradient(loss, [w, b])
