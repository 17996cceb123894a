#include <doctest/doctest.h>

#include "app/session/session.hpp"
#include "tests/engine/analysis/labelled.hpp"

namespace whygrad::test {
namespace {

// Trains a model whose last layer is `Lambda(lambda h: BODY)`. `before` is the program's second line.
analysis::Examination check_lambda(const std::string& before, const std::string& body,
                                   const std::string& after = "") {
  return check_labels("x = tf.ones((4, 2))\n" + before + R"(
model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(2)])
model.add(keras.layers.Lambda(lambda h: )" +
                      body + R"(
model.compile("sgd", "mse")
model.fit(x, x, epochs=2, verbose=0)
)" + after);
}

}  // namespace

TEST_CASE("a variable that a model uses and does not list is never updated") {
  check_lambda("scale = tf.Variable(2.0)  # expect: never-updated", "h / scale))");
  check_lambda("inner = keras.layers.Dense(2)  # expect: never-updated", "inner(h)))");
  check_lambda("", "keras.layers.Dense(2)(h)))  # expect: not-traceable");
  const auto anew = check_lambda("tf.config.run_functions_eagerly(True)",
                                 "keras.layers.Dense(2)(h)))  # expect: never-updated");
  CHECK(mentions(anew.diagnosis.findings.at(0).message, "inside a call"));
}

TEST_CASE("an unlisted variable is no fault if it is frozen, set, stopped or trained elsewhere") {
  check_lambda("scale = tf.Variable(2.0, trainable=False)", "h / scale))");
  check_lambda("inner = keras.layers.Dense(2, trainable=False)", "inner(h)))");
  check_lambda("scale = tf.Variable(2.0)", "h / scale))", "scale.assign(1.0)\n");
  check_lambda("scale = tf.Variable(2.0)", "h / tf.stop_gradient(scale)))");
  check_lambda("scale = tf.Variable(2.0)", "h / scale))", R"(
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(model(x))
tape.gradient(loss, scale)
)");
}

TEST_CASE("a tape refuses to watch a Keras weight, and takes its value") {
  const std::string start = R"(
head = keras.layers.Dense(1)
head.build((None, 2))
with tf.GradientTape(watch_accessed_variables=False) as tape:
    tape.watch()";
  const std::string end = ")\n    y = head(tf.ones((1, 2)))\ntape.gradient(y, head.kernel)\n";
  CHECK(session::examine(start + "head.kernel" + end).trace->run.failure.value().type == "ValueError");
  check_labels(start + "head.kernel.value" + end);
}

}  // namespace whygrad::test
