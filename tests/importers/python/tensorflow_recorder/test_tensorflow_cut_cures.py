"""The cures for cuts, where a recording of TensorFlow says less than the engine does."""

import programs
import pytest

from harness import forks
from harness.fixes import mended

MODEL = """\
import numpy as np
import tensorflow as tf

x = tf.constant([[1.0, 0.5], [0.2, 1.5]])
encoder = tf.Variable([[0.6, 0.1], [-0.3, 0.8]])
head = tf.Variable([[0.8], [0.4]])

def spectrum(rows):
    return np.abs(np.fft.rfft(rows)).astype(np.float32)

{decorator}
def step():
    with tf.GradientTape() as tape:
        z = x @ encoder
        h = {code}
        loss = tf.reduce_sum(tf.square(h @ head))
    return tape.gradient(loss, [encoder, head])

step()
"""


@pytest.mark.parametrize(
    ("decorator", "code", "expected"),
    [
        ("", "np.tanh(z.numpy()) * 2", "h = tf.tanh(z) * 2\n"),
        ("", "tf.constant(np.clip(z, 0, 1))", "h = tf.clip_by_value(z, 0, 1)\n"),
        ("@tf.function", "tf.stop_gradient(z)", "tf.square(z @ head)"),
        ("@tf.function", "tf.round(z)", "h = z + tf.stop_gradient(tf.round(z) - z)\n"),
        ("@tf.function", "z / z.numpy().max()", "h = z / tf.reduce_max(z)\n"),
        (
            "@tf.function",
            "tf.numpy_function(spectrum, [z], tf.float32)",
            "return tf.abs(tf.signal.rfft(rows))\n",
        ),
    ],
)
def test_the_cut_is_mended(decorator, code, expected, tmp_path):
    assert expected in mended(MODEL.format(decorator=decorator, code=code), tmp_path)


def test_each_counterpart_computes_what_numpy_does(tmp_path):
    source = f"""{programs.PRELUDE}
from harness.counterparts import differences
print(differences("tensorflow", dict(tf=tf), tf.constant))
print(differences("keras", dict(ops=keras.ops), tf.constant))
"""
    assert forks.run(source, tmp_path, recorded=False).stdout == "[]\n[]\n"
