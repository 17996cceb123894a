import keras
import tensorflow as tf

keras.utils.set_random_seed(0)
w, prior = tf.Variable([1.0, 2.0]), tf.Variable([0.5, 0.1])
with tf.GradientTape() as tape:
    error = tf.reduce_sum(w * w)
    print(f"error {error:.3f}")
    penalty = float(f"{tf.reduce_sum(prior * prior):.4f}")  # expect: left-framework
    loss = error + penalty
tape.gradient(loss, [w, prior])
