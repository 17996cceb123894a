import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
images = np.random.rand(40, 6, 6, 1).astype("float32")
labels = np.random.randint(0, 2, size=40)
features = keras.Sequential([keras.Input((6, 6, 1)), keras.layers.Conv2D(3, 3), keras.layers.BatchNormalization(), keras.layers.ReLU()])
head = keras.Sequential([keras.Input((4, 4, 3)), keras.layers.MaxPooling2D(), keras.layers.Flatten(), keras.layers.Dense(2)])
model = keras.Sequential([keras.layers.RandomFlip("horizontal"), features, head])
model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
model.fit(tf.data.Dataset.from_tensor_slices((images, labels)).shuffle(40).batch(2).prefetch(1), verbose=0)

image = tf.Variable(images[:1])
maps = features(image)  # expect: outside-tape
with tf.GradientTape() as tape:
    score = head(maps)[0, 1]
print(tape.gradient(score, image))
