#include <doctest/doctest.h>

#include "tests/engine/analysis/labelled.hpp"

namespace whygrad::test {
using namespace analysis;
namespace {

// Checks the labels of a tape's block that computes `loss` from the variable `w`.
void check_loss(const std::string& start, const std::string& block) {
  check_labels("w = tf.Variable(" + start + ")\nwith tf.GradientTape() as tape:" + block +
               "\ntape.gradient(loss, w)\n");
}

}  // namespace

TEST_CASE("a term that trains nothing makes the gradient partial") {
  const Examination examination = check_labels(R"(
w = tf.Variable(2.0)
with tf.GradientTape() as tape:
    penalty = float(w * w)  # expect: left-framework
    loss = 3.0 * w + 0.5 * penalty
tape.gradient(loss, w)
)");
  REQUIRE(examination.diagnosis.findings.size() == 1);
  CHECK(examination.diagnosis.findings[0].severity == Severity::warning);
  CHECK(examination.diagnosis.findings[0].lost == "3.0; would be 5.0");
  CHECK(examination.diagnosis.queries[0].sources[0].status == Status::partial);
}

TEST_CASE("a term is cut also when the sum that makes it is the cut") {
  check_labels(R"(
w = tf.Variable([2.0, 1.0])
total = tf.reduce_sum(w)  # expect: outside-tape
with tf.GradientTape() as tape:
    loss = w[0] * w[1] + 0.1 * total
tape.gradient(loss, w)
)");
}

TEST_CASE("terms made by one line name all their sources") {
  const Finding finding = only_finding(R"(
weights = [tf.Variable(2.0), tf.Variable(3.0)]
with tf.GradientTape() as tape:
    loss = weights[0] * weights[1]
    for w in weights:
        loss += tf.stop_gradient(w * w)  # expect: stop-gradient
tape.gradient(loss, weights)
)");
  CHECK(finding.sources.size() == 2);
}

TEST_CASE("a target, a weight and a mask are notes") {
  const Examination examination = check_labels(R"(
w = tf.Variable([2.0, -1.0])
with tf.GradientTape() as tape:
    target = tf.stop_gradient(0.9 * w + 1.0)
    weight = float(tf.reduce_max(w))
    mask = tf.cast(w > 0.0, tf.float32)
    loss = weight * tf.reduce_sum(mask * tf.square(w - target))
tape.gradient(loss, w)
)");
  CHECK(examination.diagnosis.findings.size() == 3);
}

TEST_CASE("a constant that a working term needs too is no lost term") {
  SUBCASE("the shift of a log-sum-exp") {
    check_loss("[2.0, -1.0]", R"(
    top = tf.stop_gradient(tf.reduce_max(w))
    loss = tf.math.log(tf.reduce_sum(tf.exp(w - top))) + top + tf.reduce_logsumexp(w))");
  }
  SUBCASE("the target of a divergence") {
    check_loss("[2.0, -1.0]", R"(
    p = tf.stop_gradient(tf.nn.softmax(2.0 * w))
    loss = tf.reduce_sum(p * tf.math.log(p) - p * tf.nn.log_softmax(w)))");
  }
  SUBCASE("a straight-through correction") {
    check_loss("[2.3, -1.2]", R"(
    loss = tf.reduce_sum(w + tf.stop_gradient(tf.round(w) - w)))");
  }
}

TEST_CASE("a frozen copy of a source is a reference, not a cut") {
  check_labels(R"(
policy = tf.Variable([0.2, -0.1])
reference = tf.Variable(policy, trainable=False)
with tf.GradientTape() as tape:
    loss = tf.reduce_mean(tf.nn.log_softmax(policy) - tf.nn.log_softmax(reference)) + policy[0]
tape.gradient(loss, policy)
)");
}

TEST_CASE("a comparison inside a library function is no note") {
  const Examination examination = check_labels(R"(
logits = tf.Variable([2.0, -1.0])
with tf.GradientTape() as tape:
    loss = tf.nn.sigmoid_cross_entropy_with_logits(labels=[1.0, 0.0], logits=logits)
tape.gradient(loss, logits)
)");
  CHECK(examination.diagnosis.findings.empty());
}

TEST_CASE("a running value from earlier steps does not depend on the current weights") {
  check_labels(R"(
w = tf.Variable(2.0)
baseline = 0.0
for step in range(3):
    with tf.GradientTape() as tape:
        cost = w * w
        loss = cost - baseline
    w.assign_sub(0.1 * tape.gradient(loss, w))
    baseline = 0.9 * baseline + 0.1 * float(cost)
)");
}

TEST_CASE("a shift that left the framework is no lost term if a working term needs all of it") {
  check_loss("[2.0, -1.0]", R"(
    top = float(tf.reduce_max(w))
    loss = top + tf.math.log(tf.reduce_sum(tf.exp(w - top))))");
  check_loss("[2.0, -1.0]", R"(
    p = tf.nn.softmax(w).numpy()  # expect: left-framework
    loss = tf.reduce_sum(p * w) + np.sum(p * np.log(p)))");
}

TEST_CASE("a value minus its own rounding or running mean is one term") {
  check_loss("[7.1, -2.3]", " loss = tf.reduce_sum(w - 2.0 * tf.floor(w / 2.0))");
  check_loss("[7.1, -2.3]", " loss = w - tf.round(w * w)  # expect: non-differentiable");
  check_labels(R"(
w = tf.Variable([7.1, -2.3])
mean = tf.Variable(0.0, trainable=False)
with tf.GradientTape() as tape:
    cost = tf.reduce_sum(w * w)
    mean.assign(0.9 * mean + 0.1 * cost)
    centred = cost - mean
tape.gradient(centred, w)
)");
}

TEST_CASE("the constant of one piece of a piecewise formula is no lost term") {
  check_loss("[0.6, 2.5]", R"(
    near = tf.cast(w < 1.0, tf.float32)
    loss = tf.reduce_sum(near * 0.5 * w**2 + (1 - near) * w - 0.5 * (1 - near)))");
  check_loss("[0.6, 2.5]", R"(
    table, cell = tf.constant([0.0, 1.0, 4.0, 9.0]), tf.cast(w, tf.int32)
    left, right = tf.gather(table, cell), tf.gather(table, cell + 1)
    loss = tf.reduce_sum(left + (w - tf.cast(cell, tf.float32)) * (right - left)))");
}

TEST_CASE("a count of what a mask keeps is a lost term") {
  check_loss("[0.6, 2.5]", R"(
    kept = tf.cast(w > 1.0, tf.float32)  # expect: integer-path
    loss = tf.reduce_sum((w * kept - 1.0) ** 2) + 0.1 * tf.reduce_sum(kept))");
  check_loss("[0.6, 2.5]", R"(
    over = tf.cast(w > 1.0, tf.float32)  # expect: integer-path
    loss = tf.reduce_sum((1 - over) * w) + 10.0 * tf.reduce_sum(over))");
}

TEST_CASE("a term is lost also behind fixed weights or a mask") {
  for (const std::string reduction :
       {"tf.reduce_sum(weights * terms)", "terms / weights", "tf.tensordot(weights, terms, 1)",
        "tf.einsum('i,i->', terms, weights)", "tf.where(weights > 1.0, terms, 0.0)",
        "tf.reduce_mean(tf.boolean_mask(terms, [True, False]))", "terms[1:]"}) {
    check_loss("[0.6, 2.5]", R"(
    weights = tf.constant([2.0, 0.5])
    terms = w * w - 0.1 * tf.stop_gradient(tf.exp(w))  # expect: stop-gradient
    loss = )" + reduction);
  }
}

TEST_CASE("an entropy bonus that left the framework is lost under a padding mask") {
  check_loss("[[0.3, 1.6], [0.1, -0.2]]", R"(
    logp = tf.nn.log_softmax(w)
    p = tf.exp(logp).numpy()  # expect: left-framework
    entropy = -np.sum(p * np.log(p), axis=1)
    loss = [1.0, 0.0] * (-logp[:, 0] * [1.0, -0.5] - 0.01 * entropy))");
}

TEST_CASE("a weighted error, an adjusted value, a branch and a frozen layer hold no terms") {
  check_loss("[0.6, 2.5]", " loss = [2.0, 0.5] * (w + (np.round(w) - w.numpy()))");
  check_loss("[0.6, 2.5]", " loss = [2.0, 0.5] * (-w + tf.stop_gradient(2.0 * w))");
  check_loss("[0.6, 2.5]", " loss = tf.concat([w * w, tf.stop_gradient(tf.exp(w))], 0)[0]");
  check_loss("[0.6, 2.5]", " loss = [2.0, 0.5] * (w * w - tf.stop_gradient(tf.exp(w)))");
  check_loss("[0.6, 2.5]", " loss = tf.where([True, False], w * w, tf.stop_gradient(tf.exp(w)))");
  check_loss("[[0.6, 2.5]]", " loss = (w * w + tf.stop_gradient(tf.exp(w))) @ tf.ones([2, 2])");
}

TEST_CASE("a bandwidth or a target from NumPy that working terms share is no lost term") {
  check_loss("[0.6, 2.5]", R"(
    real = tf.constant([1.0, 2.0])
    bandwidth = np.median(np.abs(w - real))
    kernel = lambda a, b: tf.reduce_mean(tf.exp(-tf.square(a[:, None] - b) / bandwidth))
    loss = kernel(w, w) - 2.0 * kernel(w, real) + kernel(real, real))");
  check_loss("[0.6, 2.5]", R"(
    q = tf.nn.softmax(w)
    p = q.numpy() ** 2
    loss = tf.reduce_sum(p * np.log(p) - p * tf.math.log(q)))");
  check_loss("[0.6, 2.5]", R"(
    mean = np.mean(w)  # expect: left-framework
    loss = tf.reduce_sum(tf.square(w - mean)) + tf.square(mean))");
}

TEST_CASE("a lost term is found although the other terms are at their minimum") {
  check_loss("0.0", R"(
    residual = np.cos(w + 1.0)  # expect: left-framework
    loss = residual + tf.square(w)  # expect: zero-gradient)");
}

TEST_CASE("a term that the forward pass stores in a variable is lost, even in a trainable one") {
  check_loss("[0.5, 0.1]", R"(
    total = tf.Variable(0.0)
    total.assign_add(tf.nn.l2_loss(w))  # expect: stateful-break
    squares = tf.Variable(w * w, trainable=False)  # expect: stateful-break
    loss = tf.reduce_sum((w - 1.0) ** 2) + 0.1 * total + tf.reduce_sum(squares))");
}

}  // namespace whygrad::test
