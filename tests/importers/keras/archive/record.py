"""Writes the archives here, and expected.json with what Keras computes for some: `python record.py`.

Those models begin with an embedding that knows one id, so whygrad's made-up input is the one used here.
"""

import io
import json
import tempfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import tensorflow as tf

FOLDER = Path(__file__).parent
WEIGHTS = "model.weights.h5"
KERNEL = "layers/dense/vars/0"


def members_of(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model.keras")
        with zipfile.ZipFile(f"{folder}/model.keras") as archive:
            return {name: archive.read(name) for name in archive.namelist()}


def write(name, members):
    """Compressed, unlike Keras's own, which makes it twenty times smaller."""
    with zipfile.ZipFile(FOLDER / f"{name}.keras", "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for member, contents in members.items():
            archive.writestr(member, contents)


def chain(x, *layers):
    for layer in layers:
        x = layer(x)
    return x


def nested(keras, x):
    layers = keras.layers
    shared = layers.Dense(4)
    inner_input = keras.Input((5, 4))
    inner = keras.Model(inner_input, chain(inner_input, layers.Dense(4), shared, layers.PReLU()))
    x = chain(x, layers.Dense(4), shared, inner, shared, inner)
    x = layers.Add()([x, x + x * 0.5])
    x = chain(x, layers.BatchNormalization(trainable=False), layers.Normalization(), layers.Dropout(0.0))
    return layers.TimeDistributed(keras.Sequential([layers.Dense(3), layers.Dense(2, use_bias=False)]))(x)


def sequences(keras, x):
    layers = keras.layers
    whole = {"return_sequences": True}
    x = chain(
        x,
        layers.LSTM(2, **whole),
        layers.Bidirectional(layers.GRU(2, **whole)),
        layers.RNN([layers.SimpleRNNCell(3), layers.LSTMCell(3), layers.SimpleRNNCell(3)], **whole),
        layers.Bidirectional(layers.RNN(layers.GRUCell(2), **whole)),
    )
    x = layers.MultiHeadAttention(2, 2)(x, x)
    x = layers.Attention(use_scale=True, score_mode="concat")([x, x])
    return chain(x, layers.SeparableConv1D(2, 2), layers.Conv1DTranspose(2, 2), layers.LayerNormalization())


def rare(keras, x):
    layers = keras.layers
    x = layers.GroupQueryAttention(2, 2, 1)(x, x)
    x = chain(x, layers.SpectralNormalization(layers.Dense(4)), layers.Dense(4, activation=layers.PReLU()))
    x = chain(x, layers.SimpleRNN(4, stateful=True, return_sequences=True), layers.Reshape((5, 4, 1)))
    return layers.ConvLSTM1D(2, 1)(x)


def narrow(keras, x):
    return chain(x, *(keras.layers.Dense(4, dtype=dtype) for dtype in ("bfloat16", "float16", "float64")))


def older(keras, x):
    """Keras 2 does not save that a layer is shared with a nested model."""
    inner = keras.Sequential([keras.layers.Dense(4), keras.layers.BatchNormalization(trainable=False)])
    return sequences(keras, inner(x) * 0.5)


def record_output(keras, name, body):
    keras.utils.set_random_seed(1)
    ids = keras.Input((1,), batch_size=2, dtype="int32")
    x = chain(ids, keras.layers.Embedding(1, 20), keras.layers.Reshape((5, 4)))
    model = keras.Model(ids, keras.layers.Flatten(name="result")(body(keras, x)))
    random = np.random.default_rng(1)
    for weight in model.weights:
        low = 0.5 if "variance" in weight.name else -1
        weight.assign(tf.cast(random.uniform(low, 1, weight.shape), weight.dtype))
    for layer in model.layers:
        layer.finalize_state() if hasattr(layer, "finalize_state") else None
    write(name, members_of(model))
    result = np.asarray(model(np.zeros((2, 1), "int32"), training=True), "float64")
    return {"min": result.min(), "max": result.max(), "norm": np.linalg.norm(result)}


def classifier(keras, activation="relu"):
    keras.utils.set_random_seed(1)
    layers = keras.layers
    hidden = layers.Dense(8, activation, name="hidden")
    return keras.Sequential([keras.Input((3,)), hidden, layers.Dense(4, "softmax", name="head")])


def record_faults(keras):
    dead = classifier(keras)
    dead.layers[0].bias.assign(np.full(8, -50))
    write("dead_relu", members_of(dead))

    saturated = classifier(keras, "tanh")
    saturated.layers[0].bias.assign(np.full(8, 50))
    write("saturated", members_of(saturated))

    normalization = keras.layers.Normalization(name="normalization")
    normalization.adapt(np.array([[5000.0, -900.0, 0.1], [5010.0, -901.0, 0.2]]))
    write(
        "adapted",
        members_of(keras.Sequential([keras.Input((3,)), normalization, *classifier(keras, "tanh").layers])),
    )

    poisoned = classifier(keras)
    poisoned.layers[1].kernel[2, 1].assign(np.nan)
    write("nan_weight", members_of(poisoned))

    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(4)])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=False))
    write("logits_as_probabilities", members_of(model))
    model.compile("adam", lambda y, p: (y - p) ** 2)
    write("lambda_loss", members_of(model))
    write("lambda_layer", members_of(keras.Sequential([keras.Input((3,)), keras.layers.Lambda(lambda x: x)])))

    x = keras.Input((3,))
    heads = [keras.layers.Dense(2, "sigmoid", name="tags")(x), keras.layers.Dense(1, name="price")(x)]
    both = keras.Model(x, heads)
    both.compile("sgd", {"price": "mae", "tags": "binary_crossentropy"}, {"price": 0.0, "tags": 1.0})
    write("unweighted_head", members_of(both))


def record_damage(keras):
    model = classifier(keras)
    model.compile("adam", "categorical_crossentropy")
    model.fit(np.ones((2, 3)), np.eye(2, 4), verbose=0)
    healthy = members_of(model)
    write("healthy", healthy)

    def with_kernel(name, create):
        image = io.BytesIO(healthy[WEIGHTS])
        with h5py.File(image, "r+") as file:
            del file[KERNEL]
            create(file)
        write(name, healthy | {WEIGHTS: image.getvalue()})

    def dataset(**options):
        return lambda file: file.create_dataset(KERNEL, **({"shape": (3, 8), "dtype": "f4"} | options))

    layout = h5py.VirtualLayout((3, 8), "f4")
    layout[:] = h5py.VirtualSource("other.h5", "kernel", (3, 8))
    with_kernel("missing_weight", lambda file: None)
    with_kernel("wrong_shape", dataset(shape=(8, 3), data=np.ones((8, 3))))
    with_kernel("huge_shape", dataset(shape=(10**6, 10**6)))
    with_kernel("filtered", dataset(data=np.ones((3, 8)), compression="lzf"))
    with_kernel("external_storage", dataset(external=[("README.md", 0, 96)]))
    with_kernel("external_link", lambda file: file.update({KERNEL: h5py.ExternalLink("other.h5", "kernel")}))
    with_kernel("virtual", lambda file: file.create_virtual_dataset(KERNEL, layout))
    write(
        "huge_layer",
        healthy | {"config.json": healthy["config.json"].replace(b'"units": 8', b'"units": 400000000')},
    )
    write("no_weights", {name: contents for name, contents in healthy.items() if name != WEIGHTS})


def main():
    import keras

    expected = {
        body.__name__: record_output(keras, body.__name__, body) for body in (nested, sequences, rare, narrow)
    }
    record_faults(keras)
    record_damage(keras)

    import tf_keras

    expected["keras_2"] = record_output(tf_keras, "keras_2", older)
    (FOLDER / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


main()
