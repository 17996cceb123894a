#include <algorithm>
#include <set>

#include "importers/dsl/runtime/library.hpp"
#include "tests/importers/dsl/model.hpp"

namespace whygrad::dsl::testing {
namespace {

trace::ValueId last_bound(const trace::Trace& trace, const std::string& name) {
  const auto found =
      std::find_if(trace.bindings.rbegin(), trace.bindings.rend(),
                   [&](const trace::Binding& binding) { return trace.text(binding.name) == name; });
  REQUIRE(found != trace.bindings.rend());
  return found->value;
}

std::string scope_path(const trace::Trace& trace, trace::ScopeId scope) {
  if (scope == trace::ScopeId::none) return "";
  const trace::Scope& last = trace.scopes[scope];
  return scope_path(trace, last.parent) + "/" +
         (last.kind == trace::ScopeKind::iteration ? std::to_string(last.iteration) : trace.text(last.name));
}

// Whether the Trace shows data flowing from `w` to `y`.
bool flows(const std::string& statements) {
  const trace::Trace trace = trace_of("w = tf.Variable([1.0, 2.0])\n" + statements);
  std::set<trace::ValueId> reached{last_bound(trace, "w")};
  for (const trace::Node& node : trace.nodes) {
    const auto carries = [&](const trace::Edge& edge) {
      return edge.flow != trace::Flow::shape_only && reached.contains(edge.from);
    };
    if (std::none_of(node.inputs.begin(), node.inputs.end(), carries)) continue;
    for (const trace::ValueId output : node.outputs) reached.insert(output);
  }
  return reached.contains(last_bound(trace, "y"));
}

TEST_CASE("no name is bound twice") { CHECK(standard_library().bound_twice() == std::vector<std::string>{}); }

TEST_CASE("an op has the span, the spelling and the call stack of its expression") {
  const trace::Trace trace = trace_of(
      "from tensorflow import math as m\ndef f(x):\n    return 1 + m.tanh(x)\ny = f(tf.constant(1.0))");
  const trace::Node& sum = trace.producer(last_bound(trace, "y"));
  const trace::Node& tanh = trace.producer(sum.inputs[1].from);
  CHECK(trace.text(sum.call) == "+");
  CHECK(trace.text(tanh.call) == "tf.math.tanh");
  const trace::Frame& frame = trace.frames()[tanh.frame];
  CHECK(trace.source_text(frame.location) == "m.tanh(x)");
  CHECK(trace.text(frame.function) == "f");
  CHECK(trace.source_text(trace.location(frame.caller)) == "f(tf.constant(1.0))");
}

TEST_CASE("functions, loops and passes are scopes only if an op runs in them") {
  const trace::Trace trace = trace_of(
      "def layer(x): return tf.tanh(x)\n"
      "for idle in range(9): len([n for n in range(3)])\n"
      "for step in range(3):\n"
      "    with tf.name_scope('block'): y = [layer(1.0) for unit in range(2)]\n");
  CHECK(scope_path(trace, trace.producer(last_bound(trace, "y[1]")).scope) == "/step/2/block/unit/1/layer");
  CHECK(trace.text(trace.scopes[trace::ScopeId{0}].name) == "step");
}

TEST_CASE("values are named after the elements that hold them, and sources as the query spells them") {
  const trace::Trace trace = trace_of(
      "ws = []\nws.append(tf.Variable(1.0))\nparams = {'b': tf.Variable(1.0)}\nalias = params['b']\n"
      "with tf.GradientTape() as tape: y = ws[0] * alias\ntape.gradient(y, [ws, alias])\nws[-1] = y");
  const std::vector<trace::Source>& sources = trace.queries[trace::QueryId{0}].sources;
  CHECK(trace.text(trace.values[sources[0].value].name) == "ws[0]");
  CHECK(trace.text(trace.values[sources[1].value].name) == "params['b']");
  CHECK(trace.text(sources[1].name) == "alias");
  CHECK(last_bound(trace, "ws[0]") == last_bound(trace, "y"));
}

TEST_CASE("a loop variable does not lend its name to the variables that pass through it") {
  const trace::Trace trace = trace_of(
      "w = tf.Variable(1.0)\nwith tf.GradientTape() as tape: y = w * w\nfor p in [w]: tape.gradient(y, p)");
  CHECK(trace.queries[trace::QueryId{0}].sources[0].name == trace::Symbol::empty);
}

TEST_CASE("data flow is followed through Python numbers and arrays") {
  for (const char* statements : {
           "y = tf.constant(float(w[0]) * 2 + 1)",
           "y = tf.constant([math.exp(w[0]), 1.0])",
           "y = tf.constant(round(max(w.numpy().tolist()), 1))",
           "y = tf.ones([3])[int(w[0])]",
           "y = tf.ones([int(w[0]) + 1])",
           "a = np.zeros(2)\na[0] = w[0]\ny = tf.constant(a)",
           "y = next(iter(tf.data.Dataset.range(1).map(lambda n: w * 2)))",
       }) {
    CAPTURE(statements);
    CHECK(flows(statements));
  }
}

TEST_CASE("conditions, text and shapes carry no data") {
  for (const char* statements :
       {"y = tf.constant(1.0 if float(w[0]) > 0 else 2.0)", "y = tf.constant(len(f'{w[0]:.1f}'))",
        "y = tf.ones(w.shape)", "y = tf.ones(tf.shape(w))"}) {
    CAPTURE(statements);
    CHECK_FALSE(flows(statements));
  }
}

TEST_CASE("a query on a NumPy loss is in the Trace with its error") {
  const trace::Trace trace =
      trace_of("w = tf.Variable(1.0)\nwith tf.GradientTape() as tape: y = np.square(w)\ntape.gradient(y, w)");
  const trace::Query& query = trace.queries[trace::QueryId{0}];
  CHECK(query.targets == std::vector{last_bound(trace, "y")});
  CHECK(query.error.value_or(trace::QueryError{}).type == "AttributeError");
}

TEST_CASE("checking a custom gradient repeats none of the model's side effects") {
  CHECK(output_of("calls = []\n@tf.custom_gradient\ndef f(x):\n    print('forward')\n    calls.append(1)\n   "
                  " return x * x, lambda dy: dy\n"
                  "w = tf.Variable(2.0)\nwith tf.GradientTape() as tape: y = f(w)\ntape.gradient(y, "
                  "w)\nprint(calls)") == "forward\n[1]\n");
}

}  // namespace
}  // namespace whygrad::dsl::testing
