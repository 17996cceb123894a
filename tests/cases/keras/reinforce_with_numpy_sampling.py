import keras
import numpy as np
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)
policy = keras.Sequential([keras.Input((4,)), layers.Dense(8, "relu"), layers.Dense(3, "softmax")])
opt = keras.optimizers.Adam(0.01)
for episode in range(3):
    with tf.GradientTape() as tape:
        state, log_probs, rewards = np.ones(4, "float32"), [], []
        for _ in range(4):
            probs = policy(state[None])
            action = np.random.choice(3, p=np.squeeze(probs) / np.sum(probs))
            log_probs.append(tf.math.log(probs[0, action]))
            state = np.roll(state, 1) + 0.1 * action
            rewards.append(1.0 - abs(action - 1))
        returns = np.cumsum(rewards[::-1])[::-1] + 0.5
        loss = -sum(log_prob * float(gain) for log_prob, gain in zip(log_probs, returns))
    opt.apply_gradients(zip(tape.gradient(loss, policy.trainable_variables), policy.trainable_variables))
