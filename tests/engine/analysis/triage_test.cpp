#include "engine/analysis/triage.hpp"

#include <doctest/doctest.h>

#include "tests/engine/analysis/labelled.hpp"

namespace whygrad::test {
namespace {

using analysis::Finding;
using analysis::Severity;

analysis::Diagnosis triaged(std::vector<Finding> findings, std::vector<std::string> ignored_rules = {}) {
  analysis::Diagnosis diagnosis{.ignored_rules = std::move(ignored_rules)};
  triage(trace::Trace(), std::move(findings), diagnosis);
  return diagnosis;
}

}  // namespace

TEST_CASE("a consequence folds under its cause, which becomes as grave") {
  const Finding overflow{.rule = "non-finite-gradient", .sources = {"w"}, .first_step = 40};
  Finding divergence{
      .rule = "exploding-gradient", .severity = Severity::warning, .sources = {"w"}, .first_step = 10};

  const analysis::Diagnosis folded = triaged({overflow, divergence});
  REQUIRE(folded.findings.size() == 1);
  CHECK(folded.findings[0].rule == "exploding-gradient");
  CHECK(folded.findings[0].severity == Severity::error);
  REQUIRE(folded.findings[0].consequences.size() == 1);
  CHECK(folded.findings[0].consequences[0].rule == "non-finite-gradient");

  SUBCASE("not under a cause that is silenced") {
    CHECK(triaged({overflow, divergence}, {"exploding-gradient"}).findings.at(0).rule ==
          "non-finite-gradient");
  }
  SUBCASE("not under one that begins later") {
    divergence.first_step = 41;
    CHECK(triaged({overflow, divergence}).findings.size() == 2);
  }
  SUBCASE("not under one about other sources") {
    divergence.sources = {"b"};
    CHECK(triaged({overflow, divergence}).findings.size() == 2);
  }
}

TEST_CASE("a fault of the loss does not answer for a dead layer elsewhere") {
  check_labels(R"(
w = tf.Variable([[1.0], [2.0], [3.0]])
gate = tf.Variable([[-1.0], [-2.0], [-3.0]])
with tf.GradientTape() as tape:
    dead = tf.nn.relu(gate)  # expect: zero-gradient
    predicted = w + dead
    loss = tf.reduce_mean(tf.square(predicted - tf.constant([2.0, 0.5, 4.0])))  # expect: broadcast-loss
tape.gradient(loss, [w, gate])
)");
}

TEST_CASE("a name with a backtick stays one span of code") {
  const Finding finding = only_finding(R"(
weights = [tf.Variable(1.5, name="a`b")]
with tf.GradientTape() as tape:
    y = tf.round(weights[0])  # expect: non-differentiable
tape.gradient(y, weights)
)");
  CHECK(finding.message.effect.at(0) == analysis::TextSpan{"a`b", true});
}

TEST_CASE("an op that a reset made the tape forget is not said to run before the tape") {
  check_says("`reset()` makes the tape forget", R"(
decay = tf.Variable(0.5)
with tf.GradientTape() as tape:
    early = decay * 4.0  # expect: outside-tape
    tape.reset()
    total = early + 1.0
tape.gradient(total, decay)
)");
}

TEST_CASE("a reset is blamed for a watch that it dropped, and not for an op that its tape never heard") {
  check_says("`reset()` makes the tape forget that it was told", R"(
x = tf.constant(1.0)  # expect: not-watched
with tf.GradientTape() as tape:
    tape.watch(x)
    tape.reset()
    y = x * x
tape.gradient(y, x)
)");
  check_says("runs before the tape opens", R"(
w = tf.Variable(0.5)
with tf.GradientTape():
    early = w * 4.0  # expect: outside-tape
    with tf.GradientTape() as tape:
        tape.reset()
        total = early + 1.0
tape.gradient(total, w)
)");
}

TEST_CASE("a branch that was not taken is mentioned however its condition reached Python") {
  for (const std::string condition : {"early", "float(hour) < 7"}) {
    const analysis::Finding finding = only_finding(R"(
flat, hour = tf.Variable(1.0), tf.constant(3.0)
peak = tf.Variable(2.0)  # expect: unconnected
early = hour < 7.0
with tf.GradientTape() as tape:
    cost = flat * 2.0 if )" + condition + R"( else peak
tape.gradient(cost, [flat, peak])
)");
    CHECK(mentions(finding.help, "branch that was not taken"));
    CHECK(finding.related.at(0).location.span.line == (condition == "early" ? 4 : 6));
  }
}

}  // namespace whygrad::test
