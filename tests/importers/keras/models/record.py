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


def record(name, model):
    folder = Path(__file__).parent
    weights = "".join(f"{weight.path} {tuple(weight.shape)}\n" for weight in model.trainable_weights)
    (folder / f"{name}.json.gz").write_bytes(gzip.compress(model.to_json().encode(), mtime=0))
    (folder / f"{name}.weights.gz").write_bytes(gzip.compress(weights.encode(), mtime=0))
    keras.backend.clear_session()


record("text_model", text_model())
record("cell_model", cell_model())
for application in ("ResNet50", "MobileNetV2", "DenseNet121", "EfficientNetB0", "VGG16"):
    record(application, getattr(keras.applications, application)(weights=None))
