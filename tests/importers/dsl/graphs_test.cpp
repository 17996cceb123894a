// What compiled functions leave in the Trace. printing/graph_*.wg compare their values with TensorFlow's.

#include <string>
#include <vector>

#include "tests/importers/dsl/model.hpp"

namespace whygrad::dsl::testing {
namespace {

// Each op with its callers' lines, its scopes and its result's name.
std::vector<std::string> ops_with_places(const trace::Trace& trace) {
  std::vector<std::string> lines;
  for (const trace::Node& node : trace.nodes) {
    std::string line = trace.text(node.op) + " " + trace.text(node.call);
    for (trace::FrameId frame = node.frame; frame != trace::FrameId::none;
         frame = trace.frames()[frame].caller)
      line += " line " + std::to_string(trace.location(frame).span.line);
    for (trace::ScopeId scope = node.scope; scope != trace::ScopeId::none; scope = trace.scopes[scope].parent)
      line += " in " + trace.text(trace.scopes[scope].name) + std::to_string(trace.scopes[scope].iteration);
    lines.push_back(line + " = " +
                    trace.text(trace.values[static_cast<trace::ValueId>(node.outputs.first)].name));
  }
  return lines;
}

std::string frozen_values_of(const std::string& program) {
  const trace::Trace trace = trace_of(program);
  std::string text = trace.run.failure ? trace.run.failure->message : "";
  for (const trace::FrozenValue& value : trace.run.frozen_values) {
    text += std::to_string(trace.location(value.frame).span.line) + " " + value.function + " " + value.name +
            ": " + value.traced + " -> " + value.current + "\n";
  }
  return text;
}

TEST_CASE("a graph's ops have the places, scopes and names of eager ones") {
  const std::string program = R"(
w = tf.Variable(2.0)
def block(h):
    squared = h * h
    return squared + w
@tf.function
def step(x):
    with tf.GradientTape() as tape:
        for layer in range(2):
            x = block(x)
        loss = tf.add_n([x * k for k in (1.0, 2.0)])
    return tape.gradient(loss, w)
step(tf.constant(1.0))
for _ in range(2):
    step(tf.constant(3.0))
)";
  const trace::Trace eager = trace_of("tf.config.run_functions_eagerly(True)" + program);
  const trace::Trace compiled = trace_of(program);
  CHECK(ops_with_places(compiled) == ops_with_places(eager));
  CHECK(compiled.scopes.size() == eager.scopes.size());
  CHECK(compiled.queries.size() == 3);
}

TEST_CASE("the Trace states the Python values that changed after a trace read them") {
  CHECK(frozen_values_of(R"(
rate, same, settings, offset, traces = 0.0, 1, {"clip": None}, tf.constant(1.0), 0
class Model:
    beta = 1
    @property
    def scale(self):
        return self.beta
def make():
    flag = False
    def flip():
        nonlocal flag
        flag = True
    return flip, lambda: flag
model, (flip, flagged) = Model(), make()
@tf.function
def step():
    global traces
    traces += 1
    return rate * same + offset, settings["clip"], model.scale, flagged()
step()
rate, settings["clip"], offset, model.beta = 0.25, "norm", tf.constant(2.0), 3
flip()
step()
rate = 0.5
step()
rate = 9.0
)") == R"(19 step rate: 0.0 -> 0.5
19 step offset: 1.0 -> 2.0
19 step settings['clip']: None -> 'norm'
7 Model.scale self.beta: 1 -> 3
13 <lambda> flag: False -> True
)");
}

TEST_CASE("a gradient that is None while tracing is still in the Trace") {
  const trace::Trace trace = trace_of(R"(
w = tf.Variable(1.0)
@tf.function
def step():
    for _ in tf.range(3):
        with tf.GradientTape() as tape:
            loss = tf.stop_gradient(w * w)
        w.assign_sub(0.1 * tape.gradient(loss, w))
step()
)");
  REQUIRE(trace.run.failure);
  CHECK(trace.run.failure->fault == trace::FailureFault::missing_gradient);
  CHECK(trace.location(trace.run.failure->frame).span.line == 8);
  REQUIRE(trace.queries.size() == 1);
  CHECK_FALSE(trace.queries.begin()->sources.front().gradient);
}

TEST_CASE("an op that fails in a later call is located in the function") {
  check_fault(R"(
@tf.function
def pick(i):
    chosen = tf.gather([1.0, 2.0], i)
    return chosen * 2
pick(tf.constant(0))
pick(tf.constant(2))
)",
              "4:14 InvalidArgumentError");
}

TEST_CASE("what a graph cannot follow is our limit") {
  const auto fault = [](const std::string& program) { return trace_of(program).run.failure.value().fault; };
  // The shape that Python read does not hold in the second call.
  CHECK(fault(R"(
f = tf.function(lambda x: tf.unique(x).y.shape[0] * 1)
f(tf.constant([1.0, 1.0]))
f(tf.constant([1.0, 2.0]))
)") == trace::FailureFault::engine_limit);
  // No example lets the untaken branch be traced.
  CHECK(fault(R"(
@tf.function(input_signature=[tf.TensorSpec([None])])
def f(x):
    return x + tf.ones(4) if tf.size(x) == 4 else x
f(tf.ones(3))
)") == trace::FailureFault::engine_limit);
  // Python with side effects is not rehearsed, so the shape of its result is a guess.
  CHECK(fault(R"(
calls = []
def observe():
    calls.append(1)
    return np.ones((2, 2), "float32")
tf.function(lambda: (tf.numpy_function(observe, [], tf.float32) * 2) @ tf.eye(2))()
)") == trace::FailureFault::engine_limit);
  for (const std::string use : {"keras.layers.Dense(1)(y)", "keras.losses.MeanSquaredError()(y, y)",
                                "keras.losses.mean_squared_error(y, y)", "mean(y)"}) {
    CAPTURE(use);
    CHECK(fault(R"(
mean = keras.metrics.Mean()
@tf.function
def f(x):
    y = tf.py_function(tf.square, [x], tf.float32) / 2
    return )" + use +
                "\nf(tf.ones([2, 3]))") == trace::FailureFault::engine_limit);
  }
}

TEST_CASE("a gradient that cannot pass a py_function is zeros, and a gap") {
  const trace::Trace trace = trace_of(R"(
w = tf.Variable([1.0, 2.0])
with tf.GradientTape() as tape:
    used = tf.py_function(lambda x: np.sin(x.numpy()), [w * 2], tf.float32)
    logged = tf.py_function(lambda x: np.sin(x.numpy()), [w * 3], tf.float32)
print(tape.gradient(used, w).numpy())
)");
  CHECK(trace.run.output == "[0. 0.]\n");
  REQUIRE(trace.run.gaps.size() == 1);
  CHECK(trace.location(trace.run.gaps.front().frame).span.line == 4);
}

TEST_CASE("a large dataset's rows do not enter the Trace one by one") {
  const auto nodes = [](const std::string& rows, const std::string& reading) {
    const trace::Trace trace =
        trace_of("data = tf.data.Dataset.from_tensor_slices(np.ones((" + rows +
                 ", 2))).shuffle(50).map(lambda x: x * 2).batch(" + rows + " // 2)\n" + reading);
    CHECK_FALSE(trace.run.failure);
    return trace.nodes.size();
  };
  CHECK(nodes("1000", "list(data)") == nodes("300", "list(data)"));
  CHECK(nodes("60000", "") < 10);
}

}  // namespace
}  // namespace whygrad::dsl::testing
