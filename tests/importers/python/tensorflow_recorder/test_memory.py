"""A recorded job needs about as much memory as the plain one."""

import os
import subprocess
import sys

import pytest
from programs import assert_unchanged, record

from harness.command import whygrad

MEASURED = """
import numpy as np, keras
from keras import layers

def kilobytes(key):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(key))

def blocks(count):
    for _ in range(count):
        yield from (layers.Conv2D(32, 1), layers.BatchNormalization(), layers.ReLU())

head = [layers.GlobalAveragePooling2D(), layers.Dense(1)]

{model}
x = np.random.rand({rows}, *model.input_shape[1:]).astype("float32")
before = kilobytes("VmRSS")
model.fit(x, np.ones(len(x)), batch_size=32, verbose=0)
print(kilobytes("VmHWM"), kilobytes("VmHWM") - before)
"""

ACTIVATIONS = """
model = keras.Sequential([keras.Input((64, 64, 3)), *blocks(12), *head])
model.compile("sgd", "mse")
"""
FROZEN_BACKBONE = """
backbone = keras.Sequential(list(blocks(12)))
backbone.trainable = False
model = keras.Sequential([keras.Input((64, 64, 3)), backbone, *head])
model.compile("sgd", "mse")
"""
WEIGHTS = """
model = keras.Sequential([keras.Input((1024,)), *(layers.Dense(1024, "tanh") for _ in range(24)), head[1]])
model.compile(keras.optimizers.Adam(1e-5), "mse")
"""


def ratios(model, folder, rows=64):
    """Recorded over plain: the peak of the whole process, and its growth during `fit`."""
    (folder / "job.py").write_text(MEASURED.format(model=model, rows=rows))
    # With a fixed threshold, glibc gives large blocks back at once, so the peak is that of the live tensors.
    options = {"cwd": folder, "env": os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536"}}
    plain = subprocess.run([sys.executable, "job.py"], capture_output=True, text=True, check=True, **options)
    recorded = whygrad("run", "--output", "report.txt", "--", sys.executable, "job.py", **options)
    assert recorded.returncode == 0, (folder / "report.txt").read_text()
    figures = [list(map(int, each.stdout.split()[:2])) for each in (recorded, plain)]
    return [ours / theirs for ours, theirs in zip(*figures)]


def test_a_replay_lets_go_of_activations_as_the_graph_does(tmp_path):
    peak, growth = ratios(ACTIVATIONS, tmp_path)
    assert peak < 1.15
    assert growth < 1.15


def test_a_replay_keeps_nothing_of_a_frozen_backbone(tmp_path):
    peak, _ = ratios(FROZEN_BACKBONE, tmp_path)
    assert peak < 1.15


def test_a_replay_needs_one_copy_of_the_weights_and_none_of_the_optimizers_slots(tmp_path):
    peak, _ = ratios(WEIGHTS, tmp_path, rows=96)
    assert peak < 1.2  # each copy adds 0.13, and the order in which threads run their ops up to 0.03


# Each takes a large `x` that the tape watches and a large constant `c`.
OPS_WHOSE_OPERANDS_ARE_DROPPED = [
    "x + c[0] + (c - x) + tf.raw_ops.Add(x=x, y=c)",
    "tf.reduce_sum(x, 1) + tf.reduce_mean(x, 2)",
    "tf.cast(x, tf.float64)",
    "tf.where(c > 0.5, x, 2 * x) + tf.compat.v1.where(c > 0.3, c, x)",
    "tf.nn.avg_pool2d(x, 2, 2, 'VALID')",
    "tf.nn.avg_pool3d(x[None], 2, 2, 'VALID')",
    "tf.squeeze(tf.expand_dims(tf.reshape(x, [-1]), 0))",
    "tf.broadcast_to(x, [2, *x.shape]) + tf.tile(x[None], [2, 1, 1, 1, 1])",
    "tf.pad(tf.slice(tf.concat([x, c, x], 1), [0, 3, 0, 0], [-1] * 4)[:, ::2], [[1, 0]] * 4)",
    "x * c / (c + 1) + c @ x + x @ c",
    "tf.reshape(x, [-1, 16]) @ c[0, 0]",
    "tf.nn.conv2d(x, c[:2, :2], 1, 'SAME') + tf.nn.depthwise_conv2d(x, c[:2, :2, :, :1], [1] * 4, 'SAME')",
    "tf.nn.conv3d(x[None], c[None, :2, :2], [1] * 5, 'SAME')",
]


def test_dropping_the_operands_that_a_rule_does_not_read_changes_no_gradient(tmp_path):
    outcome, _ = record(
        f"""
        w, c = tf.Variable(tf.random.uniform([4, 16, 16, 16])), tf.random.uniform([4, 16, 16, 16])

        def gradient(expression):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(eval(expression, globals(), {{"x": tf.sin(w)}}) ** 2)
            return tape.gradient(loss, w)

        for expression in {OPS_WHOSE_OPERANDS_ARE_DROPPED}:
            print(float(tf.norm(tf.function(gradient, autograph=False)(expression))))
        """,
        tmp_path,
        steps=len(OPS_WHOSE_OPERANDS_ARE_DROPPED),
    )
    measured = [query["sources"][0]["gradient"][-1] for query in outcome.records("query")]
    assert measured == pytest.approx(list(map(float, outcome.stdout.split())), rel=1e-4)
    assert len(measured) == len(OPS_WHOSE_OPERANDS_ARE_DROPPED)


def test_a_query_after_a_step_in_the_same_call_sees_the_new_weights(tmp_path):
    outcome, _ = record(
        """
        w, optimizer = tf.Variable([1.0, 2.0]), keras.optimizers.SGD(0.2, momentum=0.5)

        def step():
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(w * w)
            gradient = tape.gradient(loss, w)
            optimizer.apply([gradient], [w])
            return tf.norm(gradient)

        twice = tf.function(lambda: (step(), step()))
        print(*map(float, twice() + twice()))
        """,
        tmp_path,
    )
    measured = [query["sources"][0]["gradient"][-1] for query in outcome.records("query")]
    assert measured == pytest.approx(list(map(float, outcome.stdout.split())), rel=1e-5)


def test_a_weight_that_is_read_between_the_query_and_the_step_is_still_the_old_one(tmp_path):
    outcome, _ = record(
        """
        w, optimizer = tf.Variable([3.0, 4.0]), keras.optimizers.SGD(0.25)

        @tf.function
        def step():
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(w * w)
            optimizer.apply([tape.gradient(loss, w) + w], [w])

        step()
        """,
        tmp_path,
    )
    assert outcome.records("optimizer_step")[0]["variables"][0]["gradient"][-1] == 15


def test_a_custom_gradient_may_use_a_tensor_that_nothing_else_needs(tmp_path):
    report = assert_unchanged(
        """
        w = tf.Variable([1.0, 2.0])

        @tf.function
        def step(x):
            slope = tf.exp(w * x) * x

            @tf.custom_gradient
            def grow(h):
                return tf.exp(h * x), lambda incoming: incoming * slope

            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(grow(w * 1.0))
            return tape.gradient(loss, w)

        print(step(tf.constant([0.5, 0.25])))
        """,
        tmp_path,
    )
    assert report["queries"][0]["sources"][0]["status"] == "ok"


def test_a_device_is_read_in_slices_and_its_weights_wait_on_the_host(tmp_path):
    outcome, _ = record(
        """
        from whygrad._tensorflow import memory, private, tensors
        memory.is_on_host = lambda tensor: False
        tensors._DEVICE_SLICE, copied, as_array = 1000, [], private.as_array
        private.as_array = lambda tensor: copied.append(tensor.shape.num_elements()) or as_array(tensor)
        w = tf.Variable(np.random.randn(70, 50), dtype=tf.float32)

        @tf.function
        def step():
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(tf.nn.relu(w) ** 2)
            gradient = tape.gradient(loss, w)
            w.assign_sub(0.1 * gradient)
            return tf.norm(gradient), tf.math.count_nonzero(gradient)

        norm, non_zeros = step()
        print(max(copied), float(norm), int(non_zeros))
        """,
        tmp_path,
    )
    largest, norm, non_zeros = map(float, outcome.stdout.split())
    size, zeros, *_, measured = outcome.records("query")[0]["sources"][0]["gradient"]
    assert (largest, size, zeros) == (1000, 3500, 3500 - non_zeros)
    assert measured == pytest.approx(norm, rel=1e-5)
