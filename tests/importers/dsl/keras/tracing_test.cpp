#include <algorithm>

#include <doctest/doctest.h>

#include "app/session/session.hpp"
#include "tests/importers/dsl/model.hpp"

namespace whygrad::dsl::keras {
namespace {

using dsl::testing::check_fault;
using dsl::testing::output_of;
using dsl::testing::trace_of;

std::string alarms_in(const std::string& model) {
  const analysis::Examination examination = session::examine(model);
  std::string text;
  for (const analysis::Finding& finding : examination.diagnosis.findings) {
    if (finding.severity != analysis::Severity::note)
      text += finding.rule + ":" + std::to_string(finding.location.span.line) + " ";
  }
  return text;
}

TEST_CASE("building a functional model leaves only its weights in the Trace") {
  const trace::Trace trace = trace_of(R"(x = keras.Input((3,))
y = keras.layers.Dense(2)(x * 2.0)
model = keras.Model(x, keras.layers.BatchNormalization()(y)))");
  CHECK(trace.variables.size() == 6);
  CHECK(trace.scopes.size() == 0);
  for (const trace::Node& node : trace.nodes)
    CHECK((node.role == trace::Role::variable || node.inputs.empty()));
}

TEST_CASE("a layer's call is a scope, and its lazily built weights stand where it was constructed") {
  const trace::Trace trace =
      trace_of("layer = keras.layers.SimpleRNN(2, name='memory')\n\nlayer(tf.ones([1, 3, 2]))");
  REQUIRE(trace.scopes.size() == 5);
  const trace::Scope& scope = *trace.scopes.begin();
  CHECK(scope.kind == trace::ScopeKind::layer);
  CHECK(trace.text(scope.name) == "memory");
  CHECK(trace.text(scope.type) == "SimpleRNN");
  CHECK(trace.location(scope.declared).span.line == 1);
  CHECK(trace.location(scope.frame).span.line == 3);
  CHECK(std::count_if(trace.scopes.begin(), trace.scopes.end(), [](const trace::Scope& inner) {
          return inner.kind == trace::ScopeKind::iteration;
        }) == 3);
  for (const trace::Variable& variable : trace.variables)
    CHECK(trace.location(variable.frame).span.line == 1);
}

TEST_CASE("an optimizer's step is a write that no gradient feeds") {
  const trace::Trace trace = trace_of(R"(w, unused = tf.Variable(1.0), tf.Variable(2.0)
with tf.GradientTape() as tape:
    loss = w * w
keras.optimizers.Adam().apply_gradients(zip(tape.gradient(loss, [w, unused]), [w, unused])))");
  REQUIRE(trace.optimizer_steps.size() == 1);
  const trace::OptimizerStep& step = trace.optimizer_steps[0];
  CHECK(step.variables[0].gradient.value_or(trace::Stats()).max == 2);
  CHECK_FALSE(step.variables[1].gradient);
  CHECK(trace.nodes[step.moment].role == trace::Role::write);
  CHECK(trace.nodes[step.moment].inputs.empty());
  CHECK(trace.nodes.size() == trace::row(step.moment) + 1);
}

TEST_CASE("`predict` leaves the framework") {
  CHECK(alarms_in(R"(model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
with tf.GradientTape() as tape:
    y = model.predict(np.ones((3, 2)))
    loss = tf.reduce_mean(y)
tape.gradient(loss, model.trainable_variables))") == "left-framework:3 ");
}

TEST_CASE("under `fit` a cut is placed in its Lambda, and a layer's op at its constructor") {
  const auto fitted = [](const std::string& second) {
    return alarms_in("model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(3),\n" + second +
                     ",\nkeras.layers.Dense(1)])\nmodel.compile('sgd', 'mse')\nmodel.fit(np.eye(2), "
                     "np.ones(2), epochs=2)");
  };
  CHECK(fitted("keras.layers.Lambda(lambda x: tf.round(x * 9))") == "non-differentiable:2 ");
  CHECK(fitted("keras.layers.Dense(1, activation='softmax')") == "zero-gradient:2 ");
  CHECK(fitted("keras.layers.Dense(4, activation='tanh')") == "");
}

TEST_CASE("Keras is reached by its usual imports") {
  CHECK(output_of(R"(from tensorflow.keras import layers, models
model = models.Sequential([layers.Dense(2, input_shape=(3,), name='a')])
print(model.get_layer('a') is model.layers[0], model.layers[0].kernel.shape, model.output_shape)
print(isinstance(model, tf.keras.Model), isinstance(model.layers[0], layers.Layer)))") ==
        "True (3, 2) (None, 2)\nTrue True\n");
}

TEST_CASE("a misused layer is named in the error") {
  check_fault("keras.layers.Dense(0)", "`Dense`: `units` must be a positive integer, not 0");
  check_fault("keras.layers.Dense(2, use_bais=False)", "did you mean `use_bias`?");
  check_fault("keras.layers.Dense(2, activation='rleu')", "'rleu' is no activation");
  check_fault("keras.layers.Conv2D(2, 3)(tf.ones([4, 4, 1]))",
              "layer `conv2d` (Conv2D): the input must have 4 axes");
  check_fault("d = keras.layers.Dense(2)\nd(tf.ones([1, 3]))\nd(tf.ones([1, 4]))",
              "3:1 ValueError: layer `dense` (Dense): it was built for 3");
  check_fault("keras.layers.RandomRotation(30)", "`factor` must be between -1 and 1, not 30");
  check_fault("keras.layers.RandomZoom((0.1, 0.2, 0.3))", "`height_factor` must be a number or a pair");
  check_fault("keras.layers.RandomFlip()(tf.ones([4, 4]))", "the input must have at least 3 axes");
  check_fault("keras.layers.GroupQueryAttention(2, 3, 2)", "must be a multiple of `num_key_value_heads`");
  check_fault("keras.layers.SpectralNormalization(keras.layers.ReLU())(tf.ones([1, 2]))",
              "a layer with a kernel");
  check_fault("m = keras.Sequential()\nm.add(m)", "cannot contain itself");
  check_fault("keras.Model(keras.Input((1,)), keras.Input((1,), name='b') * 2)", "the outputs need `b`");
  check_fault("tf.exp(keras.Input((1,)))", "keras.ops");
  check_fault(
      "a = keras.Sequential()\nb = keras.Sequential([keras.layers.Lambda(lambda x: "
      "a(x))])\na.add(b)\na(tf.ones([1, 1]))",
      "RecursionError");
}

}  // namespace
}  // namespace whygrad::dsl::keras
