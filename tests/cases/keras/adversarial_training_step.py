import keras
import numpy as np
import tensorflow as tf
from keras import layers

keras.utils.set_random_seed(0)


class Robust(keras.Model):
    def train_step(self, data):
        x, y = data
        with tf.GradientTape() as inner:
            inner.watch(x)
            clean_loss = self.compute_loss(y=y, y_pred=self(x))
        attacked = tf.clip_by_value(x + 0.05 * tf.sign(inner.gradient(clean_loss, x)), 0, 1)
        with tf.GradientTape() as tape:
            loss = self.compute_loss(y=y, y_pred=self(x)) + self.compute_loss(y=y, y_pred=self(attacked))
        self.optimizer.apply(tape.gradient(loss, self.trainable_weights), self.trainable_weights)
        return {"loss": loss}


inputs = keras.Input((6,))
model = Robust(inputs, layers.Dense(3, "softmax")(layers.Dense(8, "relu")(inputs)))
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(np.random.rand(24, 6).astype("float32"), np.random.randint(3, size=24), batch_size=8, verbose=0)
