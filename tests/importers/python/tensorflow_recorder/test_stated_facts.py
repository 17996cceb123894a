"""The recorder states the loss scale, the class of a crash and the world size, and keeps data to itself."""

import gzip
import json

import programs
import pytest
from programs import notices, record

from harness import forks

BY_HAND = """
    w, scale = tf.Variable([1.0, 2.0]), tf.Variable(2.0**20, trainable=False)

    def step():
        with tf.GradientTape() as tape:
            loss = tf.cast(tf.reduce_sum(tf.cast(w, tf.float16) ** 2), tf.float32)
            scaled = loss * scale
        return tape.gradient({asked})

    run = {wrapper}(step)
    for _ in range(30):
        if not np.isfinite(run()).all():
            scale.assign(scale / 2)
    """


@pytest.mark.parametrize("wrapper", ["", "tf.function"], ids=["eager", "compiled"])
@pytest.mark.parametrize("asked", ["scaled, w", "loss, w, scale.read_value()"], ids=["product", "seed"])
def test_a_hand_written_loss_scale_is_stated(asked, wrapper, tmp_path):
    outcome, report = record(BY_HAND.format(asked=asked, wrapper=wrapper), tmp_path)
    assert {query["loss_scale"] for query in outcome.records("query")} == {8192}
    assert "loss scaler" in notices(report)
    latest = outcome.records("history")[-1]
    assert latest["loss"][:2] == [5, 5]
    assert latest["norms"][0][1:3] == [4.47, 4.47]


def test_an_optimizers_scale_is_stated_whatever_it_is_and_a_weight_is_none(tmp_path):
    outcome, _ = record(
        """
        w, optimizer = tf.Variable(3.0), keras.optimizers.SGD(0.1, loss_scale_factor=10.0)
        with tf.GradientTape(persistent=True) as tape:
            scaled, weighted = optimizer.scale_loss(w * w), 0.5 * w**2
        tape.gradient(scaled, w)
        tape.gradient(weighted, w)
        """,
        tmp_path,
    )
    assert [query.get("loss_scale", 1) for query in outcome.records("query")] == [10, 1]


def crash(statement, folder):
    source = f"""
        w = tf.Variable([1.0, 2.0])
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(w * w)
        tape.gradient(loss, w)
        rows = tf.constant(np.array([73541, 2]))
        {statement}
        """
    outcome = forks.run(programs.labelled(source).program(), folder)
    (failure,) = outcome.records("failure")
    return failure


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        ("tape.gradient(loss, w)", "query"),
        ("tf.debugging.check_numerics(w / 0, 'checked')", "non_finite"),
        ("tf.function(lambda: tf.debugging.check_numerics(w * np.nan, 'checked'))()", "non_finite"),
        ("tf.linalg.inv(tf.zeros((2, 2)))", "invalid_values"),
        ("keras.optimizers.SGD().apply([None], [w])", "missing_gradient"),
        ("w.assign_sub(None)", "missing_gradient"),
        ("(w + 1).assign(w)", "not_a_variable"),
        ("tf.function(lambda: (w + 1).assign(w))()", "not_a_variable"),
        ("tf.function(lambda: tf.gather(w, rows))()", "other"),
        ("keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])(keras.Input((4,)))", "other"),
    ],
)
def test_the_class_of_a_crash_is_stated(statement, fault, tmp_path):
    assert crash(statement, tmp_path)["fault"] == fault


@pytest.mark.parametrize(
    ("statement", "kept"),
    [
        ("tf.gather(w, rows)", "is not in [0, 2)"),
        ("tf.function(lambda: tf.gather(w, rows))()", "is not in [0, 2)"),
        ("tf.gather_nd(w, rows[:, None])", "indices["),
        ("tf.nn.sparse_softmax_cross_entropy_with_logits(rows, tf.ones((2, 3)))", "outside the valid range"),
        ("tf.debugging.assert_less(rows, rows)", "did not hold"),
        ("tf.function(lambda r: tf.debugging.assert_less(r, r) and r)(rows)", "assertion failed"),
        ("tf.Assert(False, [rows])", "Summarized data"),
        ("tf.strings.to_number(tf.strings.as_string(rows) + 'x')", "could not correctly convert"),
        ("raise ValueError(f'odd batch {rows!r} or {tf.Variable(rows)!r} or {rows!s}')", "odd batch"),
        ("keras.layers.Lambda(lambda r, mask: r.missing)(rows, mask=[73541])", "missing"),
    ],
)
def test_a_message_keeps_its_sense_and_loses_the_data(statement, kept, tmp_path):
    message = crash(statement, tmp_path)["message"]
    assert kept in message
    assert "73541" not in message
    assert "File " not in message


def test_no_secret_enters_by_a_name_or_a_stack(tmp_path):
    program = programs.labelled(
        """
        w, results = tf.Variable([1.0, 2.0]), {}

        @tf.function
        def step(rows):
            with tf.GradientTape() as tape:
                results["key=hunter2-9f8e7d6c"] = tf.gather(w, rows, name=None and "token-5a4b3c2d")
                loss = tf.reduce_sum(results["key=hunter2-9f8e7d6c"])
            return tape.gradient(loss, w)

        step(tf.constant([0, 1]))
        step(tf.constant([0, 5]))
        """
    )
    outcome = forks.run(program.program(), tmp_path)
    text = gzip.decompress(outcome.traces[0].read_bytes()).decode()
    assert "results[...]" in text
    assert "InvalidArgumentError" in text
    assert "hunter2" not in text
    assert "5a4b3c2d" not in text


@pytest.mark.parametrize(
    ("cluster", "task", "stated"),
    [
        ({"worker": 3}, ("worker", 2), [(2, 3)]),
        ({"chief": 1, "worker": 2, "evaluator": 1}, ("worker", 0), [(1, 3)]),
        ({"chief": 1, "worker": 2, "ps": 1}, ("chief", 0), [(0, None)]),
        ({"worker": 2}, ("evaluator", 0), []),
        ({"worker": 2}, ("worker", "first"), []),
    ],
)
def test_rank_and_world_size_come_from_tf_config(cluster, task, stated, tmp_path):
    hosts = {job: ["unused"] * count for job, count in cluster.items()}
    config = json.dumps({"cluster": hosts, "task": {"type": task[0], "index": task[1]}})
    source = f"""
        import os; os.environ["TF_CONFIG"] = {config!r}
        w = tf.Variable(1.0)
        with tf.GradientTape() as tape:
            loss = w * w
        tape.gradient(loss, w)
        """
    outcome = forks.run(programs.labelled(source).program(), tmp_path)
    assert [(each["rank"], each.get("world_size")) for each in outcome.records("amend_run")] == stated
