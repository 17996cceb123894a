"""Writes each model's `to_json()` and the trainable weights that Keras 3 gives it: `python record.py`."""

import gzip
from pathlib import Path

import keras
from keras import layers


def text_model():
    """Masks, a shared nested model, states, operators and outputs in a dict."""
    tokens = keras.Input((5,), name="tokens")
    embedded = layers.Embedding(9, 4, mask_zero=True)(tokens)
    shared = keras.Sequential([layers.Dense(4, kernel_regularizer="l2")])
    first = shared(embedded)
    mixed = layers.MultiHeadAttention(2, 2)(first, shared(first * 2.0 + 1), use_causal_mask=True)
    wide = layers.Concatenate()([embedded, layers.TimeDistributed(layers.Dense(2))(mixed)])
    last, *states = layers.LSTM(3, return_state=True)(wide)
    both = layers.Bidirectional(layers.GRU(3))(mixed, initial_state=states)
    inner_input = keras.Input((6,))
    inner = keras.Model(inner_input, layers.Dense(2, activation=layers.LeakyReLU())(inner_input[:, :4]))
    joined = keras.ops.concatenate([inner(both), keras.ops.relu(last)], -1)
    score = keras.ops.mean(keras.ops.expand_dims(both, 1), axis=-1)
    return keras.Model(tokens, {"score": score, "label": layers.Dense(1, activation="sigmoid")(joined)})


def cell_model():
    forward = layers.RNN(layers.LSTMCell(4), return_sequences=True)
    return keras.Sequential(
        [keras.Input((5, 3)), forward, layers.Bidirectional(layers.RNN(layers.GRUCell(2)))]
    )


def augmented_model():
    augment = keras.Sequential(
        [
            layers.RandomCrop(14, 14),
            layers.RandomFlip("horizontal"),
            layers.RandomRotation(0.1),
            layers.RandomZoom(0.1),
            layers.RandomTranslation(0.1, 0.1),
            layers.RandomContrast(0.2),
            layers.RandomBrightness(0.2),
        ]
    )
    prepare = [layers.Resizing(12, 12), layers.CenterCrop(10, 10), layers.Rescaling(1 / 255)]
    features = [layers.SpectralNormalization(layers.Conv2D(4, 3)), layers.AlphaDropout(0.1)]
    head = [layers.Flatten(), layers.ActivityRegularization(l2=0.01), layers.Dense(3, "softmax")]
    return keras.Sequential([keras.Input((16, 16, 3)), augment, *prepare, *features, *head])


def video_model():
    frames = keras.Input((4, 6, 6, 1))
    seen = layers.ConvLSTM2D(2, 3, return_sequences=True)(frames)
    steps = layers.RMSNormalization()(layers.Reshape((4, -1))(seen))
    mixed = layers.AdditiveAttention()([layers.GroupQueryAttention(4, 4, 2)(steps, steps), steps])
    return keras.Model(frames, layers.RNN([layers.LSTMCell(3), layers.GRUCell(2)])(mixed))


def record(name, model):
    folder = Path(__file__).parent
    weights = "".join(f"{weight.path} {tuple(weight.shape)}\n" for weight in model.trainable_weights)
    (folder / f"{name}.json.gz").write_bytes(gzip.compress(model.to_json().encode(), mtime=0))
    (folder / f"{name}.weights.gz").write_bytes(gzip.compress(weights.encode(), mtime=0))
    keras.backend.clear_session()


record("text_model", text_model())
record("cell_model", cell_model())
record("augmented_model", augmented_model())
record("video_model", video_model())
for application in ("ResNet50", "MobileNetV2", "DenseNet121", "EfficientNetB0", "VGG16"):
    record(application, getattr(keras.applications, application)(weights=None))
