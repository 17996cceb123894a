#include "engine/analysis/fingerprint.hpp"

#include <set>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "app/session/session.hpp"
#include "engine/analysis/analyze.hpp"
#include "engine/analysis/code_text.hpp"

namespace whygrad::test {
namespace {

using Fingerprints = std::vector<std::string>;

Fingerprints fingerprints_in(const analysis::Diagnosis& diagnosis) {
  Fingerprints fingerprints;
  for (const analysis::Finding& finding : diagnosis.findings) fingerprints.push_back(finding.fingerprint);
  return fingerprints;
}

Fingerprints fingerprints_of(const std::string& model, const std::string& file = "model.py") {
  const analysis::Examination examination = session::examine(model, file);
  REQUIRE_FALSE(analysis::has_unexplained_crash(examination));
  return fingerprints_in(examination.diagnosis);
}

// `model` has two gaps. Each fault keeps a fingerprint of its own, whether or not the other is there.
void check_twins(const std::string& model, const std::string& fault, const std::string& repair) {
  const auto with = [&](const std::string& first, const std::string& second) {
    return fingerprints_of(fmt::format(fmt::runtime(model), first, second));
  };
  const Fingerprints both = with(fault, fault);
  REQUIRE(both.size() == 2);
  CHECK(both[0] != both[1]);
  CHECK(with(fault, repair) == Fingerprints{both[0]});
  CHECK(with(repair, fault) == Fingerprints{both[1]});
}

std::string keras_json(const std::string& separator, const std::string& first, const std::string& second) {
  const auto dense = [](const std::string& name, const std::string& bias) {
    return fmt::format(
        R"({{"class_name": "Dense", "config": {{"name": "{}", "units": 4, "activation": "relu",)"
        R"( "bias_initializer": {{"class_name": "Constant", "config": {{"value": {}}}}}}}}})",
        name, bias);
  };
  return fmt::format(
      R"({{"class_name": "Sequential", "config": {{"name": "net", "layers": [{0})"
      R"({{"class_name": "InputLayer", "config": {{"batch_shape": [null, 4]}}}},{0}{1},{0}{2}]}}}})",
      separator, dense("lower", first), dense("upper", second));
}

}  // namespace

TEST_CASE("a fingerprint survives moved lines, a formatter, comments and a new file name") {
  const std::string start = "w = tf.Variable(1.5)\nwith tf.GradientTape() as tape:\n";
  const std::string end = "tape.gradient(y, w)\n";
  const Fingerprints original = fingerprints_of(start + "    y = tf.round(2.0 * w, name='a#b')\n" + end);
  REQUIRE(original.size() == 1);
  CHECK(fingerprints_of("\n\nx = 1\n" + start + "  y = tf.round( 2.*w,name=\"a#b\" )  # why\n" + end,
                        "b.py") == original);
  CHECK(fingerprints_of(start + "    y = (\n tf.round(  # why\n  (2.0 * w),\n\n  name='a#b',\n )\n)\n" +
                        end) == original);
  CHECK(fingerprints_of(start + "    y = tf.floor(2.0 * w, name='a#b')\n" + end) != original);
  CHECK(fingerprints_of(start + "    y = tf.round(3.0 * w, name='a#b')\n" + end) != original);
}

TEST_CASE("a call at the end of a chain reads the same on a line of its own") {
  trace::Trace trace;
  const trace::Symbol file = trace.intern("train.py");
  trace.files.push_back(
      {file, {"(a - h.mean(1)).abs().detach()", "    .detach()", "a * h.mean(1).detach()"}});
  const std::string alone = analysis::canonical_code(trace, {file, {2, 6, 2, 14}});
  CHECK(analysis::canonical_code(trace, {file, {1, 1, 1, 31}}) == alone);
  CHECK(analysis::canonical_code(trace, {file, {3, 1, 3, 23}}) != alone);
}

TEST_CASE("mending one of two lines that read alike leaves the other's fingerprint") {
  SUBCASE("on two branches") {
    check_twins(R"(
a = tf.Variable(1.5)
b = tf.Variable(2.5)
with tf.GradientTape() as tape:
    h = a * 2.0
    {}
    loss = h
    h = b * 2.0
    {}
    loss = loss + h
tape.gradient(loss, [a, b])
)",
                "h = tf.stop_gradient(h)", "# mended");
  }
  SUBCASE("in two parts that are alike throughout") {
    const std::string part =
        "w = tf.Variable(1.5)\nwith tf.GradientTape() as tape:\n    y = {}\ntape.gradient(y, w)\n";
    check_twins(part + part, "tf.round(w)", "w * w");
  }
  SUBCASE("behind layers that Keras numbers") {
    check_twins(R"(
left = tf.keras.layers.Dense(2)
right = tf.keras.layers.Dense(2)
x = tf.ones([2, 2])
with tf.GradientTape() as tape:
    h = left(x)
    {}
    loss = tf.reduce_sum(h)
    h = right(x)
    {}
    loss = loss + tf.reduce_sum(h)
tape.gradient(loss, left.trainable_variables + right.trainable_variables)
)",
                "h = tf.stop_gradient(h)", "# mended");
  }
  SUBCASE("in a JSON model") {
    check_twins(R"({{"format": "whygrad-model", "version": 1, "variables": {{"a": 1.5, "b": 2.5}}, "steps": [
{{"tape": "tape", "steps": [
  {{"name": "left", "op": "{}", "inputs": ["a"]}},
  {{"name": "right", "op": "{}", "inputs": ["b"]}},
  {{"name": "loss", "op": "+", "inputs": ["left", "right"]}}]}},
{{"gradient": "loss", "sources": ["a", "b"]}}]}})",
                "round", "square");
  }
}

TEST_CASE("lines that nothing else tells apart do not pass their fingerprints on") {
  const std::string model = R"(
w = tf.Variable(0.0)
with tf.GradientTape() as tape:
    h = w * 2.0
    h = {}
    loss = h
    h = w * 3.0
    h = tf.sqrt(h)
    loss = loss + h
tape.gradient(loss, w)
)";
  const Fingerprints both = fingerprints_of(fmt::format(fmt::runtime(model), "tf.sqrt(h)"));
  REQUIRE(both.size() == 2);
  CHECK(both[0] != both[1]);
  CHECK(fingerprints_of(fmt::format(fmt::runtime(model), "tf.square(h)")).at(0) != both[0]);
}

TEST_CASE("a fingerprint survives the mending of a fault that lies before it") {
  const std::string model = R"(
w = tf.Variable(1.5)
b = tf.Variable(0.5)
with tf.GradientTape() as tape:
    h = {}
    loss = tf.round(h)
tape.gradient(loss, [w, b])
)";
  const Fingerprints both = fingerprints_of(fmt::format(fmt::runtime(model), "w * 2.0"));
  const Fingerprints left = fingerprints_of(fmt::format(fmt::runtime(model), "w * 2.0 + b"));
  REQUIRE(both.size() == 2);
  REQUIRE(left.size() == 1);
  CHECK(std::set(both.begin(), both.end()).contains(left[0]));
}

TEST_CASE("a fault inside a library's model goes by its layer, and not by the number that Keras gave that") {
  const auto with_biases = [](const std::string& before, int first, int second) {
    return fingerprints_of(before + fmt::format(R"(
def dense(bias):
    return tf.keras.layers.Dense(3, activation="relu", bias_initializer=tf.keras.initializers.Constant(bias))
net = tf.keras.Sequential([dense({}), dense({})])
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(net(tf.ones([2, 3])))
tape.gradient(loss, net.trainable_variables[:2])
)",
                                                first, second));
  };
  const Fingerprints lower = with_biases("", -100, 100);
  REQUIRE(lower.size() == 1);
  CHECK(with_biases("spare = tf.keras.layers.Dense(1)\n", -100, 100) == lower);
  const Fingerprints upper = with_biases("", 1, -100);
  REQUIRE(upper.size() == 1);
  CHECK(upper != lower);
}

TEST_CASE("a fault in Keras JSON goes by its layer, however the file is laid out") {
  const Fingerprints lower = fingerprints_of(keras_json("", "-100", "100"), "net.json");
  REQUIRE(lower.size() == 1);
  CHECK(fingerprints_of(keras_json("\n  ", "-100", "100"), "other.json") == lower);
  const Fingerprints upper = fingerprints_of(keras_json("", "1", "-100"), "net.json");
  REQUIRE(upper.size() == 1);
  CHECK(upper != lower);
}

TEST_CASE("findings without a line go by their op and their source") {
  const auto without_lines = [](const std::string& loss) {
    trace::Trace trace = *session::examine(
                              "a = tf.Variable(1.5)\nb = tf.Variable(2.5)\n"
                              "with tf.GradientTape() as tape:\n    loss = " +
                              loss + "\ntape.gradient(loss, [a, b])\n")
                              .trace;
    for (const trace::NodeId id : trace.nodes.ids()) trace.nodes[id].frame = trace::FrameId::none;
    for (const trace::VariableId id : trace.variables.ids()) trace.variables[id].frame = trace::FrameId::none;
    trace.queries[trace::QueryId{0}].frame = trace::FrameId::none;
    const analysis::Diagnosis diagnosis = analysis::analyze(trace);
    REQUIRE(diagnosis.findings.size() == 1);
    REQUIRE_FALSE(diagnosis.findings[0].location.known());
    return diagnosis.findings[0].fingerprint;
  };
  std::set<std::string> all;
  for (const char* loss : {"tf.round(a) + b", "a + tf.round(b)", "tf.floor(a) + b", "a * a", "b * b"})
    CHECK(all.insert(without_lines(loss)).second);
  CHECK(without_lines("tf.round(a) + 3.0 * b") == without_lines("tf.round(a) + b"));
}

}  // namespace whygrad::test
