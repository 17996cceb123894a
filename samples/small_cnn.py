# A healthy convolutional network takes three steps of Adam.
import keras
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)
images = tf.random.normal([8, 16, 16, 3])
labels = tf.random.uniform([8], maxval=4, dtype=tf.int32)

model = keras.Sequential([
    keras.Input((16, 16, 3)),
    layers.Conv2D(8, 3, padding="same", use_bias=False),
    layers.BatchNormalization(),
    layers.ReLU(),
    layers.MaxPooling2D(),
    layers.Conv2D(16, 3, activation="relu"),
    layers.GlobalAveragePooling2D(),
    layers.Dense(4, activation="softmax"),
], name="cnn")
cross_entropy = keras.losses.SparseCategoricalCrossentropy()
optimizer = keras.optimizers.Adam()

for step in range(3):
    with tf.GradientTape() as tape:
        loss = cross_entropy(labels, model(images, training=True))
    gradients = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(gradients, model.trainable_variables))
