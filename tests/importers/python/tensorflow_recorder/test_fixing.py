"""`whygrad run --fix` on a TensorFlow job, whose savers are native code."""

import os
import sys

from harness.command import whygrad

SAVING = """\
import os, keras, tensorflow as tf
keras.utils.set_random_seed(0)
who = "a trial" if os.environ["WHYGRAD_TRIAL"] else "the first run"
encoder, head = keras.layers.Dense(3), keras.layers.Dense(1)
model = keras.Sequential([keras.Input([3]), encoder, head])
optimizer = keras.optimizers.SGD(0.01)
name = tf.Variable(who, trainable=False)
if tf.io.gfile.exists("out"):
    tf.io.gfile.rmtree("out")
manager = tf.train.CheckpointManager(tf.train.Checkpoint(name=name), "out/checkpoints", max_to_keep=1)
summaries = tf.summary.create_file_writer("out/logs")

def save():
    assert tf.train.load_variable(manager.save(), "name/.ATTRIBUTES/VARIABLE_VALUE").decode() == who
    for path in (f"out/{who}.keras", f"out/{who}.weights.h5"):
        model.save_weights(path) if path.endswith("h5") else model.save(path)
        model.load_weights(path)
    with tf.io.gfile.GFile("log", "a") as log, summaries.as_default():
        log.write(who)
        tf.summary.text("who", who, step=0)

@tf.function
def step(x):
    with tf.GradientTape() as tape:
        hidden = tf.stop_gradient(encoder(x))
        if tf.reduce_max(x) > 100:  # AutoGraph reads the source to convert this
            x = x / 100
        loss = tf.reduce_mean(tf.square(head(hidden) - x[:, :1]))
    weights = model.trainable_variables
    optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))

try:
    for _ in range(4):
        step(tf.random.normal([4, 3]))
        save()
finally:
    save()
"""


def test_a_graph_is_fixed_and_the_first_runs_files_stay(tmp_path):
    (tmp_path / "train.py").write_text(SAVING)
    (tmp_path / "log").write_text("")
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    done = whygrad("run", "--fix", "--", sys.executable, "train.py", cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "train.py").read_text() == SAVING.replace("tf.stop_gradient(encoder(x))", "encoder(x)")
    assert (tmp_path / "log").read_text() == "the first run" * 5
    saved = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert len(saved) == 6  # two models, a checkpoint in three files, and the summaries
    assert not [path for path in saved if b"a trial" in path.name.encode() + path.read_bytes()]
