import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
series = np.sin(np.arange(60) / 3).astype("float32")
windows = np.stack([series[i:i + 8] for i in range(48)])[..., None]
following = series[8:56, None]

class Report(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        error = np.abs(self.model.predict(windows[:4], verbose=0) - following[:4]).mean()
        print(epoch, logs["loss"], logs["val_loss"], error)

model = keras.Sequential([keras.Input((8, 1)), keras.layers.LSTM(6), keras.layers.Dense(1)])
model.compile(optimizer=keras.optimizers.Adam(1e-2, clipnorm=1.0), loss="huber", metrics=["mae"])
stop = keras.callbacks.EarlyStopping(patience=1, restore_best_weights=True)
slow = keras.callbacks.ReduceLROnPlateau(patience=1)
model.fit(windows, following, batch_size=20, epochs=2, validation_split=0.25, callbacks=[Report(), stop, slow], verbose=0)
