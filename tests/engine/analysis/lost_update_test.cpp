#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/engine/analysis/labelled.hpp"

namespace whygrad::test {
namespace {

// A fit of `w`. The step is expected to be blamed if `is_lost`.
struct Fit {
  std::string optimizer;
  bool is_lost = true;
  std::string variable = "tf.Variable([1.0, 2.0, -1.5])";
  std::string loss = "tf.reduce_sum((w - 5.0) ** 2)";
  std::string before = "pass";
  std::string after = "pass";
  int steps = 40;

  std::string text() const {
    return fmt::format(R"(optimizers, schedules = tf.keras.optimizers, tf.keras.optimizers.schedules
w = {}
optimizer = optimizers.{}
for step in range({}):
    {}
    with tf.GradientTape() as tape:
        loss = {}
    optimizer.apply_gradients(zip(tape.gradient(loss, [w]), [w])){}
    {}
)",
                       variable, optimizer, steps, before, loss, is_lost ? "  # expect: lost-update" : "",
                       after);
  }
};

// The name of the exemption on the only note, or "none" if there is no note.
std::string excuse_for(Fit fit) {
  fit.is_lost = false;
  const analysis::Examination examination = check_labels(fit.text());
  for (const analysis::Finding& finding : examination.diagnosis.findings) {
    if (finding.rule == "lost-update") return finding.exemption ? finding.exemption->name : "unsettled";
  }
  return "none";
}

}  // namespace

TEST_CASE("weights that stand still are explained by the rate") {
  check_says("the learning rate is 0", Fit{"Adam(0.0)"}.text());
  check_says("the learning rate is only 1e-09", Fit{"Adam(1e-9)"}.text());
  check_says("has fallen from 0.01", Fit{"Adam(schedules.CosineDecay(0.01, decay_steps=4))"}.text());
  check_says("too small for gradients",
             Fit{.optimizer = "SGD(0.01)", .loss = "1e-5 * tf.reduce_sum((w - 5.0) ** 2)"}.text());
}

TEST_CASE("a constant in the loss does not make lost updates look converged") {
  for (const char* loss :
       {"1e-8 * tf.reduce_sum((w - 5.0) ** 2) + 1.0", "tf.reduce_mean(3.0 + 1e-8 * (w - 5.0) ** 2)"})
    check_says("too small for gradients", Fit{.optimizer = "SGD(0.01)", .loss = loss}.text());
}

TEST_CASE("a short run only suspects a lost update") {
  CHECK(excuse_for({.optimizer = "Adam(0.0)", .steps = 5}) == "unsettled");
}

TEST_CASE("a rate that turns negative moves the weights uphill, unless the run ends with it") {
  const std::string decay = "optimizer.learning_rate = 0.01 * (1 - step / 20)";
  check_says("turns negative in step 21", Fit{.optimizer = "SGD()", .before = decay}.text());
  CHECK(excuse_for({.optimizer = "SGD()", .before = decay, .steps = 23}) == "schedule-end");
}

TEST_CASE("16-bit weights that round every step away are found, and those that move are not") {
  Fit fit{.optimizer = "SGD(1e-4)", .variable = "tf.Variable([1.0, 2.0, -1.5], dtype=tf.bfloat16)"};
  check_says("too small for bfloat16", fit.text());
  fit.optimizer = "SGD(0.01)";
  CHECK(excuse_for(fit) == "none");
}

TEST_CASE("weights that are put back or drawn anew after every step lose their updates") {
  const analysis::Finding finding =
      only_finding(Fit{.optimizer = "SGD(0.01)", .before = "w.assign([1.0, 2.0, -1.5])"}.text());
  CHECK(mentions(finding.message, "put back"));
  REQUIRE(finding.related.size() == 1);
  CHECK(finding.related.front().location.span.line == 5);
  check_says("overwritten", Fit{.optimizer = "SGD(0.001)",
                                .variable = "tf.Variable(tf.random.normal([40]))",
                                .before = "w.assign(tf.random.normal([40]))"}
                                .text());
  check_says(
      "made anew",
      Fit{.optimizer = "SGD()", .before = "w, optimizer = tf.Variable([1.0, 2.0]), optimizers.SGD()"}.text());
}

TEST_CASE("a step written by hand must store its result") {
  const std::string loop = R"(weights = [tf.Variable([1.0, 2.0])]
for step in range(10):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(weights[0] ** 2)
    for w, g in zip(weights, tape.gradient(loss, weights)):
        )";
  check_says("never stored", loop + "w = w - 0.1 * g  # expect: lost-update\n");
  check_says("never stored", loop + "tf.add(-0.1 * g, w)  # expect: lost-update\n");
  check_labels(loop + "w.assign(w - 0.1 * g)\n");
  check_labels(loop + "print(tf.reduce_sum((w - 0.1 * step * g) ** 2))\n");
}

TEST_CASE("weight decay and clipping can swamp the gradient") {
  check_says(
      "weight decay of 50",
      Fit{.optimizer = "AdamW(0.01, weight_decay=50.0)", .variable = "tf.Variable([1.0, 2.0, 1.5])"}.text());
  check_says("clips the gradient to 1e-06", Fit{"SGD(0.01, clipnorm=1e-6)"}.text());
}

TEST_CASE("healthy ways of stepping raise nothing") {
  CHECK(excuse_for({"SGD(0.4, momentum=0.95)"}) == "none");
  CHECK(excuse_for({.optimizer = "Adam()", .before = "optimizer.learning_rate = 0.01 * (9 - step % 10)"}) ==
        "none");
  CHECK(excuse_for({.optimizer = "SGD()", .before = "optimizer = optimizers.Adam(0.01)"}) == "none");
  CHECK(excuse_for({.optimizer = "SGD()", .before = "optimizer.learning_rate = 0.01 * (step >= 30)"}) ==
        "none");
  CHECK(excuse_for({"SGD(schedules.PolynomialDecay(0.3, 10, end_learning_rate=0.0))"}) == "converged");
  CHECK(excuse_for({.optimizer = "SGD(0.1)",
                    .variable = "tf.Variable([1.0, 2.0], constraint=lambda v: tf.minimum(v, 2.0))"}) ==
        "projection");
}

TEST_CASE("large weights under a small loss are not taken to be at a minimum") {
  const std::string variable = "tf.Variable([100.0, 200.0, -150.0], dtype=tf.float64)";
  check_says(
      "too small for gradients",
      Fit{.optimizer = "SGD(0.01)", .variable = variable, .loss = "1e-8 * tf.reduce_sum((w - 5.0) ** 2)"}
          .text());
  CHECK(excuse_for({.optimizer = "SGD(0.01)",
                    .variable = "tf.Variable([100.0 + 1e-9], dtype=tf.float64)",
                    .loss = "tf.reduce_sum((w - 99.0) ** 2 + (w - 101.0) ** 2)"}) == "converged");
}

}  // namespace whygrad::test
