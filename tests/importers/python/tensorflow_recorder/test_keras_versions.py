"""Keras 2 and Keras 3 get the same findings, names and steps, however the training is driven."""

import os
import sys

import pytest
from programs import assert_unchanged, labelled, notices, record

from harness.command import whygrad

import tf_keras  # noqa: F401  # isort: skip  # for the forks, after `programs` has set the environment

VERSIONS = pytest.mark.parametrize("keras", ["keras", "tf_keras"], ids=["keras3", "keras2"])

MODEL = """
    import {keras} as keras; keras.utils.set_random_seed(0); tf.get_logger().setLevel("ERROR")

    class Middle(keras.layers.Layer):
        def call(self, pair):
            h, x = pair
            return {middle}

    given = keras.Input((3,))
    hidden = keras.layers.BatchNormalization(name="norm")(keras.layers.Dense(4, "tanh", name="first")(given))
    model = keras.Model(given, keras.layers.Dense(1, name="head")(Middle(name="middle")([hidden, given])))
    optimizer = keras.optimizers.Adam(0.01)
    model.compile(optimizer, "mse")
    x = np.random.rand(8 * 40, 3).astype("float32") + 0.1
    x[8 * 30, 0] = 0

    def step(batch):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((model(batch, training=True) - batch[:, :1]) ** 2)
        weights = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))

    {training}
    """
TRAININGS = {
    "fit": "model.fit(x, x[:, :1], batch_size=8, shuffle=False, verbose=0)",
    "tape": "list(map(step, tf.reshape(x, (-1, 8, 3))))",
    "function": "list(map(tf.function(step), tf.reshape(x, (-1, 8, 3))))",
}
DRIVERS = pytest.mark.parametrize("driver", TRAININGS)


def program(keras, driver, middle):
    return MODEL.format(keras=keras, training=TRAININGS[driver], middle=middle)


@VERSIONS
@DRIVERS
def test_a_healthy_model_has_its_own_names_layers_and_steps(keras, driver, tmp_path):
    outcome, report = record(program(keras, driver, "h"), tmp_path)
    names = [source["name"] for source in report["queries"][0]["sources"]]
    assert names == ["first/kernel", "first/bias", "norm/gamma", "norm/beta", "head/kernel", "head/bias"]
    layers = {scope["name"]: scope.get("type") for scope in outcome.records("scope")}
    assert (layers["first"], layers["norm"]) == ("Dense", "BatchNormalization")
    steps = outcome.records("optimizer_step")
    assert [(step["type"], step["step"], len(step["variables"])) for step in steps[:2]] == [
        ("Adam", 0, 6),
        ("Adam", 1, 6),
    ]
    assert outcome.records("coverage")[-1]["steps"] == 40


@VERSIONS
@DRIVERS
def test_a_cut_is_found(keras, driver, tmp_path):
    record(program(keras, driver, "tf.stop_gradient(h)  # expect: stop-gradient"), tmp_path)


@VERSIONS
@DRIVERS
def test_a_late_nan_is_found_at_its_step(keras, driver, tmp_path):
    middle = "h + tf.sqrt(h * h * x[:, :1])  # expect: non-finite-gradient"
    _, report = record(program(keras, driver, middle), tmp_path)
    assert report["findings"][0]["first_step"] == 30


def test_keras_2_is_hooked_when_tf_keras_imports_it_late(tmp_path):
    source = labelled(program("tensorflow.keras", "fit", "tf.stop_gradient(h)")).program()
    (tmp_path / "job.py").write_text("import tensorflow as tf, numpy as np\n" + source.partition("\n")[2])
    legacy = os.environ | {"TF_USE_LEGACY_KERAS": "1"}
    done = whygrad("run", "--", sys.executable, "job.py", cwd=tmp_path, env=legacy)
    assert "error[stop-gradient]: `first/kernel`" in done.stdout + done.stderr


HALF = """
    import {keras} as keras; keras.utils.set_random_seed(0); tf.get_logger().setLevel("ERROR")
    keras.mixed_precision.set_global_policy("mixed_float16")
    Dense = keras.layers.Dense
    middle = keras.layers.Lambda(lambda h: {middle}
    model = keras.Sequential([keras.Input((3,)), Dense(8, "relu"), middle, Dense(1)])
    model.compile(keras.optimizers.{optimizer}(0.01), "mse", run_eagerly={eagerly})
    x = np.random.rand(8 * 20, 3).astype("float32")
    print(model.fit(x, x[:, :1] * 9, batch_size=8, shuffle=False, verbose=0).history)
    """


@pytest.mark.parametrize(
    ("keras", "optimizer"), [("keras", "Adam"), ("tf_keras", "Adam"), ("tf_keras", "legacy.Adam")]
)
@pytest.mark.parametrize("eagerly", [False, True], ids=["compiled", "eager"])
def test_the_overflows_of_a_loss_scaler_are_no_fault(keras, optimizer, eagerly, tmp_path):
    text = HALF.format(keras=keras, optimizer=optimizer, eagerly=eagerly, middle="h / 0.01 / 100)")
    report = assert_unchanged(text, tmp_path)
    assert "loss scaler" in notices(report)


@VERSIONS
def test_a_real_nan_is_found_under_a_loss_scaler(keras, tmp_path):
    middle = "tf.sqrt(h * h))  # expect: non-finite-gradient"
    record(HALF.format(keras=keras, optimizer="Adam", eagerly=False, middle=middle), tmp_path)


def test_without_float16_a_late_nan_is_no_overflow(tmp_path):
    record(
        """
        w = tf.Variable([1.0, 2.0])
        for step in range(31):
            with tf.GradientTape() as tape:
                spread = tf.reduce_sum(w * w * float(step < 30))
                loss = tf.sqrt(spread) * 256  # expect: non-finite-gradient
            w.assign_sub(1e-5 * tape.gradient(loss, w))
        """,
        tmp_path,
    )


def test_keras_2_tracks_a_plain_variable_and_may_freeze_it(tmp_path):
    record(
        """
        import tf_keras as keras

        class Gain(keras.layers.Layer):
            def __init__(self):
                super().__init__()
                self.gain = tf.Variable(2.0)

            def call(self, h):
                return self.gain * h

        model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2), Gain(), Gain()])
        model.layers[1].trainable = False
        model.compile("sgd", "mse")
        model.fit(np.random.rand(16, 3), np.random.rand(16, 2), batch_size=4, verbose=0)
        """,
        tmp_path,
    )


def test_keras_2_trains_saves_and_mirrors_as_it_does(tmp_path):
    assert_unchanged(
        """
        import tf_keras as keras; keras.utils.set_random_seed(0); tf.get_logger().setLevel("ERROR")
        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
        x = np.random.randint(9, size=(64, 5))
        with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
            layers = [keras.layers.Embedding(9, 3), keras.layers.LSTM(4), keras.layers.Dropout(0.2)]
            model = keras.Sequential([*layers, keras.layers.Dense(1)])
            model.compile("adam", "mse", metrics=["mae"])
        print(model.fit(x, x[:, 0], batch_size=16, validation_split=0.25, verbose=0).history)
        model.save("model.keras")
        print(keras.models.load_model("model.keras").predict(x[:2], verbose=0))
        """,
        tmp_path,
    )
