#include <doctest/doctest.h>

#include "tests/engine/analysis/labelled.hpp"

namespace whygrad::test {
using namespace analysis;

TEST_CASE("of cuts in a row the first is the finding and the others are listed") {
  const Finding finding = only_finding(R"(
w = tf.Variable([0.4, 1.6])
with tf.GradientTape() as tape:
    fixed = tf.stop_gradient(w * 2.0)  # expect: stop-gradient
    scaled = fixed * 3.0
    loss = tf.reduce_sum(tf.round(scaled))
tape.gradient(loss, w)
)");
  REQUIRE(finding.also.size() == 1);
  CHECK(finding.also[0].rule == "non-differentiable");
  CHECK(finding.also[0].location.span.line == 6);
  CHECK(mentions(finding.lost, "no true gradient"));
}

TEST_CASE("what a py_function reads from outside is cut at its call") {
  const Finding finding = only_finding(R"(
gain, curvature = tf.Variable(0.5), tf.Variable(1.5)
def respond(signal): return tf.tanh(curvature * signal)
with tf.GradientTape() as tape:
    loss = tf.py_function(respond, [gain * 2.0], tf.float32)  # expect: outside-tape
tape.gradient(loss, [gain, curvature])
)");
  CHECK(finding.sources == std::vector<std::string>{"curvature"});
  CHECK(mentions(finding.help, "add `curvature` to `inp`"));
  check_says("reads `w` from outside", R"(
w = tf.Variable(2.0)
@tf.function
def slope():
    y = tf.py_function(lambda: w * w, [], tf.float32)  # expect: outside-tape
    return tf.gradients(y, w)
slope()
)");
}

TEST_CASE("init_scope pauses the tape") {
  check_says("under `tf.init_scope`", R"(
w = tf.Variable(2.0)
with tf.GradientTape() as tape:
    with tf.init_scope():
        loss = w * w  # expect: outside-tape
tape.gradient(loss, w)
)");
}

TEST_CASE("a mask beside a whole route is no further cut") {
  const Finding finding = only_finding(R"(
x = tf.constant([1.0, -2.0])  # expect: not-watched
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(tf.where(x > 0.0, x, 0.1 * x))
tape.gradient(loss, x)
)");
  CHECK(finding.also.empty());
}

TEST_CASE("of cuts side by side the likeliest accident is the finding") {
  const Finding finding = only_finding(R"(
w = tf.Variable([0.4, -1.6])
with tf.GradientTape() as tape:
    mask = tf.cast(w > 0.0, tf.float32)
    size = np.abs(w)  # expect: left-framework
    loss = tf.reduce_sum(mask * size)
tape.gradient(loss, w)
)");
  REQUIRE(finding.also.size() == 1);
  CHECK(finding.also[0].rule == "integer-path");
  CHECK(mentions(finding.help, "use `tf.abs` instead of `np.abs`"));
}

TEST_CASE("one step that is several cuts goes by the most telling") {
  check_labels(R"(
w = tf.Variable(2.0)
with tf.GradientTape() as tape:
    y = tf.stop_gradient(w).numpy()  # expect: left-framework
    loss = tf.square(y)
tape.gradient(loss, w)
)");
}

TEST_CASE("a forward pass before the tape is one finding for all its sources") {
  const Finding finding = only_finding(R"(
x = tf.constant([[1.0, 2.0]])
first = tf.Variable([[0.1], [0.2]])
second = tf.Variable([[0.3]])
hidden = tf.tanh(x @ first)  # expect: outside-tape
out = hidden @ second
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(tf.square(out))
tape.gradient(loss, [first, second])
)");
  CHECK(finding.sources == std::vector<std::string>{"first", "second"});
  CHECK(finding.also.empty());
  CHECK(mentions(finding.message, "before the tape opens"));
}

TEST_CASE("repeats in a loop are counted") {
  const Finding finding = only_finding(R"(
w = tf.Variable(2.0)
for step in range(5):
    with tf.GradientTape() as tape:
        loss = tf.square(tf.floor(w))  # expect: non-differentiable
    tape.gradient(loss, w)
)");
  CHECK(finding.repeats == 5);
}

TEST_CASE("the lost gradient is what the source gets with the cut bridged") {
  const auto lost_by = [](const std::string& statements) {
    return only_finding("x = tf.Variable(3.0)\nheld = tf.Variable(0.0)\nwith tf.GradientTape() as tape:\n" +
                        statements + "\n    loss = tf.square(y)\ntape.gradient(loss, x)\n")
        .lost;
  };
  CHECK(lost_by("    y = tf.stop_gradient(x)  # expect: stop-gradient") == "None; would be 6.0");
  CHECK(lost_by("    y = 2.0 * float(x)  # expect: left-framework") == "None; would be 24.0");
  CHECK(lost_by("    y = np.mean(x * x)  # expect: left-framework") == "None; would be 108.0");
  CHECK(lost_by("    held.assign(x + 1.0)  # expect: stateful-break\n    y = held") == "None; would be 8.0");
}

TEST_CASE("never used is told from used in vain") {
  check_says("never used", R"(
w = tf.Variable(2.0)
unused = tf.Variable(1.0)  # expect: unconnected
with tf.GradientTape() as tape:
    loss = w * w
tape.gradient(loss, [w, unused])
)");
  check_says("`shifted`", R"(
w = tf.Variable(2.0)
b = tf.Variable(1.0)  # expect: unconnected
with tf.GradientTape() as tape:
    shifted = w + b
    loss = w * w
tape.gradient(loss, [w, b])
)");
}

TEST_CASE("reading a shape is no data flow") {
  check_says("only the shape", R"(
w = tf.Variable([2.0, 3.0])  # expect: unconnected
v = tf.Variable(1.0)
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(tf.ones_like(w) * v)
tape.gradient(loss, [w, v])
)");
}

TEST_CASE("an earlier training step is no path") {
  check_labels(R"(
generator = tf.Variable(0.5)  # expect: unconnected
critic = tf.Variable(1.5)
with tf.GradientTape() as tape:
    critic_loss = tf.square(critic * generator)
critic.assign_sub(0.1 * tape.gradient(critic_loss, critic))
with tf.GradientTape() as tape:
    generator_loss = tf.square(critic * 0.5)
tape.gradient(generator_loss, generator)
)");
}

TEST_CASE("a watch that comes after the first use is too late") {
  check_says("only after", R"(
x = tf.constant(2.0)  # expect: not-watched
with tf.GradientTape() as tape:
    y = x * x
    tape.watch(x)
    z = y + 1.0
tape.gradient(z, x)
)");
}

TEST_CASE("an integer source is reported where it is created") {
  check_labels(R"(
x = tf.Variable(3)  # expect: integer-path
with tf.GradientTape() as tape:
    y = tf.cast(x * x, tf.float32)
tape.gradient(y, x)
)");
}

TEST_CASE("a list of variables rebuilt as tensors is a replacement") {
  check_labels(R"(
params = [tf.Variable(2.0), tf.Variable(1.0)]
for step in range(2):
    with tf.GradientTape() as tape:
        loss = tf.square(params[0] * params[1])
    grads = tape.gradient(loss, params)
    params = [p - 0.1 * g for p, g in zip(params, grads)]  # expect: variable-replaced
)");
}

TEST_CASE("a Keras weight that is passed to a compiled function is replaced by its value") {
  const Finding finding = only_finding(R"(
w = keras.Variable(2.0, name="kernel")
@tf.function
def slopes(weights):
    with tf.GradientTape() as tape:
        loss = tf.square(w)
    return tape.gradient(loss, weights)
slopes([w])  # expect: variable-replaced
)");
  CHECK(mentions(finding.message, "`kernel`"));
  CHECK(mentions(finding.help, "pass the model"));
}

TEST_CASE("a replaced name is found although the sources still list the variable") {
  check_labels(R"(
w = tf.Variable(2.0)
params = [w]
for step in range(2):
    with tf.GradientTape() as tape:
        loss = w * w
    grads = tape.gradient(loss, params)
    w = w - 0.1 * grads[0]  # expect: variable-replaced
)");
}

TEST_CASE("zeros that stand for None are a warning under the cut's own rule") {
  const Finding finding = only_finding(R"(
w = tf.Variable(2.0)
with tf.GradientTape() as tape:
    loss = tf.square(tf.stop_gradient(w))  # expect: stop-gradient
tape.gradient(loss, w, unconnected_gradients="zero")
)");
  CHECK(finding.severity == Severity::warning);
}

TEST_CASE("an identity that is declared non-differentiable shows the gradient that it lost") {
  const Finding finding = only_finding(R"(
x = tf.Variable(3.0)
with tf.GradientTape() as tape:
    y = tf.raw_ops.no_gradient(input=x, T=tf.float32) ** 2  # expect: non-differentiable
tape.gradient(y, x)
)");
  CHECK(finding.lost == "None; would be 6.0");
}

TEST_CASE("a source that only decides a branch is told so") {
  check_says("steers", R"(
threshold = tf.Variable(0.4)  # expect: unconnected
x = tf.constant(2.0)
with tf.GradientTape() as tape:
    y = 2.0 * x if x > threshold else x
tape.gradient(y, threshold)
)");
}

TEST_CASE("a source of the branch that was not taken is shown the condition") {
  const Finding finding = only_finding(R"(
flat = tf.Variable(1.0)
peak = tf.Variable(2.0)  # expect: unconnected
hour = tf.constant(3.0)
with tf.GradientTape() as tape:
    if hour < 7.0:
        cost = flat
    else:
        cost = peak * hour
tape.gradient(cost, [flat, peak])
)");
  CHECK(mentions(finding.message, "`cost`"));
  CHECK(mentions(finding.help, "branch that was not taken"));
  CHECK(finding.related.at(0).location.span.line == 6);
}

TEST_CASE("zeros that stand for None are traced to a missing watch or a replaced variable too") {
  check_labels(R"(
frozen = tf.Variable(0.2, trainable=False)  # expect: not-watched
count = tf.Variable(3)  # expect: integer-path
flat = tf.Variable(-1.0)
w = tf.Variable(0.5)
w = w - 0.1  # expect: variable-replaced
with tf.GradientTape() as tape:
    dead = tf.nn.relu(flat)  # expect: zero-gradient
    loss = frozen * w * tf.cast(count, tf.float32) + dead
tape.gradient(loss, [frozen, count, flat, w], unconnected_gradients="zero")
)");
}

TEST_CASE("an optimizer step inside a tape is a write") {
  check_labels(R"(
rate = tf.Variable(0.1)
w = tf.Variable([0.2, 0.5])
optimizer = keras.optimizers.SGD(1.0)
with tf.GradientTape() as tape:
    step = rate * w
    optimizer.apply_gradients([(step, w)])  # expect: stateful-break
    loss = tf.reduce_sum(w * w)
tape.gradient(loss, rate)
)");
}

}  // namespace whygrad::test
