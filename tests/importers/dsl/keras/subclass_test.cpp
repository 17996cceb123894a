// What `check` reports on a program's own layers. reference/ compares their numbers with Keras's.
#include <string>

#include <doctest/doctest.h>

#include "app/session/session.hpp"
#include "tests/importers/dsl/model.hpp"

namespace whygrad::dsl::keras {
namespace {

// Each as `rule:line`.
std::string findings_on(const std::string& program) {
  std::string text;
  for (const analysis::Finding& finding : session::examine(program).diagnosis.findings) {
    if (finding.severity != analysis::Severity::note)
      text += finding.rule + ":" + std::to_string(finding.location.span.line) + " ";
  }
  return text;
}

// The attribute is made on line 4, and `call` computes on line 6.
std::string fitted_with(const std::string& attribute, const std::string& result) {
  return R"(class Block(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.part = )" +
         attribute + R"(
    def call(self, x):
        return )" +
         result + R"(
model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(2), Block(), keras.layers.Dense(1)])
model.compile('sgd', 'mse')
model.fit(np.eye(2), np.ones(2), epochs=3, verbose=0))";
}

TEST_CASE("a cut inside `call` stands at its line") {
  CHECK(findings_on(fitted_with("keras.layers.Dense(2)", "self.part(x)")) == "");
  CHECK(findings_on(fitted_with("None", "tf.round(x * 9)")) == "non-differentiable:6 ");
  CHECK(findings_on(fitted_with("keras.layers.Dense(1, 'softmax')", "self.part(x)")) == "zero-gradient:6 ");
}

TEST_CASE("a variable that a fitted model uses and does not track is never updated") {
  CHECK(findings_on(fitted_with("tf.Variable(2.0)", "x * self.part")) == "never-updated:4 ");
  CHECK(findings_on(fitted_with("[tf.Variable(2.0)]", "x * self.part[0]")) == "never-updated:4 ");
  CHECK(findings_on(fitted_with("lambda x, d=keras.layers.Dense(2): d(x)", "self.part(x)")) ==
        "never-updated:4 ");
  CHECK(findings_on(fitted_with("lambda x, v=keras.Variable(2.0): x * v", "self.part(x)")) ==
        "never-updated:4 ");
  CHECK(findings_on(fitted_with("keras.Variable(2.0)", "x * self.part")) == "");
  CHECK(findings_on(fitted_with("tf.Variable(2.0, trainable=False)", "x * self.part")) == "");
  CHECK(findings_on(fitted_with("tf.Variable(2.0); self.trainable = False", "x * self.part")) == "");
}

TEST_CASE("a layer that feeds the trained ones and is left out of their step is never updated") {
  const auto trained = [](const std::string& preparation, const std::string& step) {
    return findings_on(R"(body = keras.layers.Dense(2)
head = keras.layers.Dense(1)
head(body(tf.ones([1, 2])))
)" + preparation + R"(
def step(weights):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(head(body(tf.ones([1, 2]))) ** 2)
    for w, g in zip(weights(), tape.gradient(loss, weights())):
        w.assign_sub(0.01 * g)
)" + step);
  };
  const std::string only_head = "for _ in range(3): step(lambda: head.weights)";
  CHECK(trained("", only_head) == "never-updated:1 ");
  CHECK(trained("body.trainable = False", only_head) == "");
  CHECK(trained("body.trainable = False",
                R"(compiled = tf.function(lambda: step(lambda: body.trainable_weights + head.weights))
compiled()
body.trainable = True
for _ in range(3): compiled())") == "never-updated:1 ");
}

TEST_CASE("a program's layer is one group, and its trial call leaves nothing in the Trace") {
  const trace::Trace trace = testing::trace_of(R"(class Block(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.part = keras.layers.Dense(2)
    def call(self, x):
        return tf.exp(self.part(x))
Block()(tf.ones([1, 2])))");
  std::string scopes;
  for (const trace::Scope& scope : trace.scopes) scopes += std::string(trace.text(scope.name)) + " ";
  CHECK(scopes.ends_with("block dense "));
  int exponentials = 0;
  for (const trace::Node& node : trace.nodes) exponentials += trace.text(node.op) == "Exp" ? 1 : 0;
  CHECK(exponentials == 1);
}

TEST_CASE("an error in `call` stands at its line while a model is built too") {
  testing::check_fault(R"(class Block(keras.layers.Layer):
    def call(self, x):
        return x @ tf.ones([5, 5])
Block()(keras.Input((2,))))",
                       "3:16");
}

TEST_CASE("a `call` that Keras cannot trace to build its model is explained") {
  CHECK(findings_on(fitted_with("None", "tf.constant(x.numpy())")) == "not-traceable:6 ");
}

TEST_CASE("a metric that is not computed decides nothing") {
  testing::check_fault("if keras.metrics.R2Score().result() > 0: pass", "comes from `keras.metrics.R2Score`");
}

TEST_CASE("what a built-in layer would miss is refused") {
  testing::check_fault("d = keras.layers.Dense(2)\nd.units = 3", "does not run replacing `units`");
  testing::check_fault("keras.layers.Dense(2, lora_rank=2)", "does not run `Dense` with `lora_rank`");
  testing::check_fault("keras.layers.Dense(2, 'sparsemax')", "does not run the activation `sparsemax`");
  testing::check_fault("keras.layers.RandomFlip()({'images': tf.ones([1, 2, 2, 1])})", "a dict of images");
}

}  // namespace
}  // namespace whygrad::dsl::keras
