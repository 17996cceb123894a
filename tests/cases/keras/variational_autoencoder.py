import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
x = np.random.rand(16, 5).astype("float32")

class Vae(keras.Model):
    def __init__(self):
        super().__init__()
        self.encoder = keras.layers.Dense(4)
        self.decoder = keras.layers.Dense(5, activation="sigmoid")
        self.seeds = keras.random.SeedGenerator(1)
        self.tracker = keras.metrics.Mean(name="loss")

    def train_step(self, batch):
        with tf.GradientTape() as tape:
            mean, log_variance = tf.split(self.encoder(batch), 2, axis=1)
            z = mean + tf.exp(0.5 * log_variance) * keras.random.normal(tf.shape(mean), seed=self.seeds)
            rebuilt = tf.reduce_mean(keras.losses.binary_crossentropy(batch, self.decoder(z)))
            divergence = -0.5 * tf.reduce_mean(1 + log_variance - tf.square(mean) - tf.exp(log_variance))
            loss = rebuilt + divergence
        self.optimizer.apply_gradients(zip(tape.gradient(loss, self.trainable_weights), self.trainable_weights))
        self.tracker.update_state(loss)
        return {"loss": self.tracker.result()}

vae = Vae()
vae.compile(optimizer="adam")
print(vae.fit(x, batch_size=8, epochs=2, verbose=0).history)
