"""Models that can be made any size, each hard on another part of the analysis.

`{n}` is the number of layers, time steps or training steps.
"""

from typing import NamedTuple


class Shape(NamedTuple):
    name: str
    rule: str | None  # of its gravest finding; None if it is healthy
    model: str


def deep(layer="h = h + 0.001 * tf.tanh(h * w)", loss="tf.reduce_sum(h * h)", start="tf.ones(2)"):
    """A variable for each layer, so that thousands of sources share one long path."""
    return f"""\
weights = [tf.Variable([0.5, -0.4]) for _ in range({{n}})]
with tf.GradientTape() as tape:
    h, terms = {start}, []
    for w in weights:
        {layer}
    loss = {loss}
tape.gradient(loss, weights)
"""


def training(loss, update="w.assign_sub(1e-6 * gradient)"):
    """A query for each step."""
    return f"""\
w = tf.Variable([0.5, -0.4])
for step in range({{n}}):
    with tf.GradientTape() as tape:
        tape.watch(w)
        loss = {loss}
    gradient = tape.gradient(loss, w)
    {update}
"""


BEFORE_THE_TAPE = """\
weights = [tf.Variable([0.5, -0.4]) for _ in range({n})]
h = tf.ones(2)
for w in weights:
    h = h + 0.001 * tf.tanh(h * w)
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(h)
tape.gradient(loss, weights)
"""

CUT_LATER = """\
weights = [tf.Variable([0.5, -0.4]) for _ in range({n})]
for step in range(3):
    with tf.GradientTape() as tape:
        h = tf.ones(2)
        for w in weights:
            h = h + 0.001 * tf.tanh(h * w)
        loss = tf.reduce_sum(h.numpy() if step else h)
    tape.gradient(loss, weights)
"""

UNWATCHED_STATES = """\
with tf.GradientTape() as tape:
    states = [tf.ones(2)]
    for step in range({n}):
        states.append(states[-1] + 0.001 * tf.tanh(states[-1]))
tape.gradient(states[-1], states[:-1])
"""

REBUILT_WEIGHTS = """\
weights = [tf.Variable([0.5, -0.4]) for _ in range({n})]
for step in range(2):
    with tf.GradientTape() as tape:
        loss = tf.add_n([tf.nn.l2_loss(w) for w in weights])
    gradients = tape.gradient(loss, weights)
    if step == 0:
        weights = [w - 0.1 * gradient for w, gradient in zip(weights, gradients)]
"""

PENALTY = "h = h + 0.001 * h * w; terms.append(tf.stop_gradient(tf.nn.l2_loss(w)))"

SHAPES = [
    Shape("many variables", None, deep()),
    Shape("one wide sum", None, deep("terms.append(tf.tanh(h * w) ** 2)", "tf.add_n(terms)")),
    Shape("many queries", None, training("tf.reduce_sum(w * w)")),
    Shape("many masks", None, deep("h = h + 0.001 * w * tf.cast(h > 0, tf.float32)")),
    Shape("one cut behind many variables", "left-framework", deep(loss="tf.reduce_sum(h.numpy())")),
    Shape("many cuts", "stop-gradient", deep("h = tf.stop_gradient(h + 0.001 * tf.tanh(h * w))")),
    Shape("a cut in many queries", "non-differentiable", training("tf.round(w * w)", "w.assign(0.99 * w)")),
    Shape("a cut from the second step on", "left-framework", CUT_LATER),
    Shape("a forward pass before the tape", "outside-tape", BEFORE_THE_TAPE),
    Shape("many unwatched states", "not-watched", UNWATCHED_STATES),
    Shape("many replaced variables", "variable-replaced", REBUILT_WEIGHTS),
    Shape("many unconnected variables", "unconnected", deep(loss="tf.ones(2) * 2")),
    Shape("many lost terms", "stop-gradient", deep(PENALTY, "tf.reduce_sum(h) + tf.add_n(terms)")),
    Shape("a NaN in many variables", "non-finite-gradient", deep(loss="tf.sqrt(h - h)")),
    Shape("zeros in many variables", "zero-gradient", deep(loss="tf.nn.relu(-h)")),
    Shape("zeros sent forward", "zero-gradient", deep("h = tf.tanh(2 * h * w)", "h", "tf.zeros(2)")),
    Shape("vanishing over many variables", "vanishing-gradient", deep("h = (1 - 20 / {n}) * h + w / {n}")),
]
