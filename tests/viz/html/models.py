"""What the tests' reports are about."""

from harness.command import ROOT

BERT = ROOT / "tests/support/recordings/bert.wgtrace"  # a `detach` at line 15, an unused head at line 11
LATE = ROOT / "tests/support/recordings/late.wgtrace"  # healthy; most steps after 11 were only watched
ACCUMULATION = ROOT / "tests/support/recordings/accumulation.wgtrace"  # gradients 1, 2, 3, then 4, 5, 6


def sample(name):
    return ROOT / "samples" / f"{name}.py"


DETOUR = """\
w = tf.Variable([1.0, 2.0])
b = tf.Variable(0.5)
with tf.GradientTape() as tape:
    squared = w * w  # a comment
    outside = squared.numpy()
    scaled = outside * b
    loss = tf.reduce_sum(scaled)
tape.gradient(loss, [w, b])
"""

TWO_QUERIES = """\
w = tf.Variable(2.0)
v = tf.Variable(-3.0)
with tf.GradientTape() as tape:
    a = w * v
g1 = tape.gradient(a, [w, v])
with tf.GradientTape() as tape:
    b = tf.stop_gradient(w) * v * 10.0
g2 = tape.gradient(b, [w, v])
"""

DIES_AT_STEP_25 = """\
tf.random.set_seed(0)
x = tf.random.uniform([16, 4])
y = tf.random.normal([16, 1])
k1 = tf.Variable(tf.random.normal([4, 8], stddev=0.5))
b1 = tf.Variable(tf.fill([8], 0.5))
k2 = tf.Variable(tf.random.normal([8, 1], stddev=0.5))
for step in range(100):
    with tf.GradientTape() as tape:
        hidden = tf.nn.relu(tf.matmul(x, k1) + b1)
        out = tf.matmul(hidden, k2)
        loss = tf.reduce_mean(tf.square(out - y))
    g = tape.gradient(loss, [k1, b1, k2])
    k1.assign_sub(0.01 * g[0])
    b1.assign_sub(0.01 * g[1] + 0.05)
    k2.assign_sub(0.01 * g[2])
"""

# The function runs in step 1 only.
CHANGING_GRAPH = """\
def penalty(h):
    for _ in range(30):
        h = h * 1.01
    return h
w = tf.Variable([1.0, 2.0])
for step in range(2):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(penalty(w) if step == 1 else w * w)
    tape.gradient(loss, w)
"""

NO_QUERY = "y = tf.Variable(1.0) * 2.0\n"

MARKUP = '</template></script><i id=mine>&amp;\\"'

AWKWARD_NAMES = f"""\
w = tf.Variable(1.0)
print({MARKUP!r})
with tf.GradientTape() as tape:
    with tf.name_scope({MARKUP!r}):
        loss = tf.stop_gradient(w) * 2.0
tape.gradient(loss, {{{MARKUP!r}: w}})
"""
