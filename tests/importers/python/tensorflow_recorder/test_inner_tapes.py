"""Tapes that TensorFlow opens by itself: in `tf.py_function`, and for forward mode."""

import pytest
from programs import assert_unchanged, gaps, unchecked

DECORATORS = pytest.mark.parametrize("decorator", ["", "@tf.function"], ids=["eager", "compiled"])

PYTHON_FUNCTION = """
    gain, shift = tf.Variable(2.0), tf.Variable(0.3)

    def simulate(a, b):
        {body}

    {decorator}
    def step():
        with tf.GradientTape() as tape:
            loss = tf.py_function(simulate, [gain * 1.0, shift * 1.0], tf.float32) ** 2
        return tape.gradient(loss, [gain, shift])

    for _ in range(20):
        print(*map(float, step()))
    """


@DECORATORS
@pytest.mark.parametrize(
    "body",
    [
        "return a * np.sin(b.numpy())  # expect: left-framework",
        "return a * float(tf.exp(b)) + tf.zeros_like(b)  # expect: left-framework",
        "return a * b if b.numpy() > 0 else a",
        "return tf.identity(a * b) if float(b) > 0 else a",
    ],
)
def test_an_input_of_a_python_function_is_cut_only_if_no_op_carries_it_on(body, decorator, tmp_path):
    assert_unchanged(PYTHON_FUNCTION.format(body=body, decorator=decorator), tmp_path)


FORWARD_MODE = """
    w, x = tf.Variable(0.7), tf.constant([1.0, 2.0])

    {decorator}
    def step():
        with tf.GradientTape() as tape:
            with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)) as forward:
                y = tf.tanh(w * x) * tf.function(tf.exp)(tf.zeros(2))
            slope = {slope}
            loss = tf.reduce_sum(slope**2)
        return tape.gradient(loss, w)

    print(step())
    """


@DECORATORS
def test_a_cut_behind_forward_mode_is_found(decorator, tmp_path):
    slope = "tf.stop_gradient(forward.jvp(y))  # expect: stop-gradient"
    report = assert_unchanged(FORWARD_MODE.format(slope=slope, decorator=decorator), tmp_path)
    assert len(report["queries"]) == 1


def test_forward_mode_is_data_flow_and_no_query(tmp_path):
    report = assert_unchanged(FORWARD_MODE.format(slope="forward.jvp(y)", decorator=""), tmp_path)
    assert len(report["queries"]) == 1


def test_what_uses_a_compiled_tangent_is_not_called_healthy(tmp_path):
    outcome = unchecked(FORWARD_MODE.format(slope="forward.jvp(y)", decorator="@tf.function"), tmp_path)
    assert "`jvp` in it could not be run again" in gaps(outcome)
