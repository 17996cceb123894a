import keras
import numpy as np
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)
with tf.distribute.MirroredStrategy().scope():
    model = keras.Sequential([keras.Input((5,)), layers.Dense(8), layers.BatchNormalization(), layers.Dense(1)])
    model.compile("adam", "mse")
model.fit(np.random.randn(32, 5), np.random.randn(32, 1), batch_size=8, verbose=0)
