#include <doctest/doctest.h>
#include <fmt/core.h>

#include "app/session/session.hpp"

namespace whygrad::json {
namespace {

constexpr std::string_view python_header =
    "w = tf.Variable([1.5, 2.0])\nb = tf.Variable(0.5)\nx = tf.constant([3.0, 4.0])\n";

// The steps begin on line 2.
std::string model_with(std::string_view steps) {
  return R"({"format": "whygrad-model", "version": 1, "variables": {"w": [1.5, 2], "b": 0.5}, "constants": {"x": [3, 4]}, "steps": [)" +
         fmt::format("\n{}]}}", steps);
}

// All of a diagnosis that does not depend on how the model was written down.
std::string substance(const analysis::Examination& examination) {
  std::string text;
  for (const analysis::Finding& finding : examination.diagnosis.findings) {
    text += fmt::format("{} {} {}:", to_string(finding.severity), finding.rule, finding.lost);
    for (const std::string& source : finding.sources) text += " " + source;
    text += '\n';
  }
  for (const trace::Query& query : examination.trace->queries) {
    text += query.error ? query.error->type : "query";
    for (const trace::Source& source : query.sources) {
      text += source.gradient ? " |" : " | None";
      for (const double element : source.elements) text += fmt::format(" {}", element);
    }
    text += '\n';
  }
  return text;
}

struct Twins {
  std::string rule;
  int json_line = 0;
  std::string python;
  std::string steps;
};

// `y` is computed on a tape, and its gradient is asked for.
Twins taped(const std::string& rule, int json_line, std::string_view python, std::string_view steps) {
  return {rule, json_line,
          fmt::format("with tf.GradientTape() as tape:\n  {}\ntape.gradient(y, [w])\n", python),
          fmt::format(R"({{"tape": "tape", "steps": [{}{}]}}, {{"gradient": "y", "sources": ["w"]}})", '\n',
                      steps)};
}

std::vector<Twins> twins_for_every_cause() {
  const std::string product = R"({"name": "y", "op": "*", "inputs": ["w", "x"]})";
  const std::string tape = R"({"tape": "tape", "steps": [)" + product + "]},\n";
  const std::string python_tape = "with tf.GradientTape() as tape:\n  y = w * x\n";
  return {
      taped("unconnected", 1, "y = b * x", R"({"name": "y", "op": "*", "inputs": ["b", "x"]})"),
      {"variable-replaced", 2, "w = w + 1\n" + python_tape + "tape.gradient(y, w)",
       R"({"name": "w", "op": "+", "inputs": ["w", 1]},)" + ("\n" + tape) +
           R"({"gradient": "y", "sources": "w"})"},
      {"not-watched", 1, python_tape + "tape.gradient(y, [w, x])",
       tape + R"({"gradient": "y", "sources": ["w", "x"]})"},
      taped("outside-tape", 4, "with tape.stop_recording(): y = w * x",
            R"({"pause": "tape", "steps": [)" + ("\n" + product) + "]}"),
      taped("left-framework", 3, "y = b * np.mean(w)",
            R"({"name": "y", "op": "*", "inputs": ["b", {"op": "np.mean", "inputs": ["w"]}]})"),
      taped("integer-path", 3, "n = tf.cast(w, tf.int32); y = tf.cast(n, tf.float32)",
            R"({"name": "n", "op": "cast", "inputs": ["w"], "options": {"dtype": "int32"}},
               {"name": "y", "op": "cast", "inputs": ["n", {"text": "float32"}]})"),
      taped("stateful-break", 3, "b.assign(tf.reduce_sum(w)); y = b * x",
            R"({"op": "assign", "inputs": ["b", {"op": "reduce_sum", "inputs": ["w"]}]},
               {"name": "y", "op": "*", "inputs": ["b", "x"]})"),
      taped("stateful-break", 3, "v = tf.Variable(w * x); y = tf.square(v)",
            R"({"variable": "v", "value": {"op": "*", "inputs": ["w", "x"]}},
               {"name": "y", "op": "square", "inputs": ["v"]})"),
      taped(
          "stateful-break", 3, "rows = tf.data.Dataset.from_tensor_slices(w * x); y = b * next(iter(rows))",
          R"({"name": "rows", "op": "data.Dataset.from_tensor_slices", "inputs": [{"op": "*", "inputs": ["w", "x"]}]},
               {"name": "y", "op": "*", "inputs": ["b", {"op": "next", "inputs": [{"op": "iter", "inputs": ["rows"]}]}]})"),
      taped("stop-gradient", 3, "y = tf.stop_gradient(w)",
            R"({"name": "y", "op": "stop_gradient", "inputs": ["w"]})"),
      taped("non-differentiable", 3, "y = tf.floor(w)", R"({"name": "y", "op": "floor", "inputs": ["w"]})"),
      taped("unregistered-gradient", 4,
            "image = tf.reshape(w, [1, 2, 1]); y = tf.image.adjust_contrast(image, 2.0)",
            R"({"name": "image", "op": "reshape", "inputs": ["w", [1, 2, 1]]},
               {"name": "y", "op": "image.adjust_contrast", "inputs": ["image", 2.0]})"),
      {"tape-reused", 4, python_tape + "tape.gradient(y, w)\ntape.gradient(y, w)",
       tape + R"({"gradient": "y", "sources": "w"},
                 {"gradient": "y", "sources": "w"})"},
  };
}

TEST_CASE("the same model as DSL and as JSON has the same findings and gradients") {
  for (const Twins& twins : twins_for_every_cause()) {
    CAPTURE(twins.python);
    const analysis::Examination from_python = session::examine(std::string(python_header) + twins.python);
    const analysis::Examination from_json = session::examine(model_with(twins.steps), "model.json");
    CHECK(substance(from_json) == substance(from_python));
    REQUIRE(from_json.diagnosis.findings.size() == 1);
    CHECK(from_json.diagnosis.findings[0].rule == twins.rule);
    CHECK(from_json.diagnosis.findings[0].location.span.line == twins.json_line);
  }
}

TEST_CASE(
    "a query that names no tape asks the one that closed last, so nested tapes give a second derivative") {
  const analysis::Examination examination = session::examine(model_with(R"(
      {"tape": "outer", "steps": [
        {"tape": "inner", "steps": [{"name": "y", "op": "**", "inputs": ["b", 3]}]},
        {"name": "slope", "gradient": "y", "sources": "b"}]},
      {"gradient": "slope", "sources": "b"})"));
  CHECK(substance(examination) == "query | 0.75\nquery | 3\n");
}

TEST_CASE("a step may bear the name of an op") {
  const analysis::Examination examination = session::examine(model_with(R"(
      {"tape": "tape", "steps": [
        {"name": "add", "op": "add", "inputs": ["b", "b"]},
        {"name": "block/add:1", "op": "add", "inputs": ["add", "b"]}]},
      {"gradient": "block/add:1", "sources": "b"})"));
  CHECK(substance(examination) == "query | 3\n");
}

TEST_CASE("a stored model of version 1 still gives its gradients") {
  const session::Session session(session::read_input("tests/compatibility/model-v1.json"), {});
  CHECK(substance(session.examination()) == "query | -20 30 | 8\nquery | 4 6\nquery | 4 6\n");
  CHECK(session.examination().trace->run.output == "copy [-16.  42.] (2,)\n");
}

TEST_CASE("a step that fails while it runs is blamed at its op") {
  const analysis::Examination examination =
      session::examine(model_with(R"({"op": "+", "inputs": ["w", [1, 2, 3]]})"));
  REQUIRE(examination.trace->run.failure);
  CHECK(examination.trace->location(examination.trace->run.failure->frame).span == trace::Span{2, 8, 2, 11});
}

std::string complaint_about(const std::string& text) {
  try {
    session::examine(text, "model.json");
  } catch (const trace::InputError& error) {
    return fmt::format("{}:{}: {}; {}", error.span.line, error.span.column, error.what(), error.help);
  }
  return "accepted";
}

TEST_CASE("a mistake in a step is named at its place, with a suggestion") {
  const std::pair<const char*, const char*> mistakes[] = {
      {R"({"op": "exp", "input": ["w"]})",
       "2:15: unknown key `input` in this `op` step; did you mean `inputs`?"},
      {R"({"gradeint": "b", "sources": "w"})",
       "2:2: unknown key `gradeint` in a step; did you mean `gradient`?"},
      {R"({"gradeint": "b", "tape": "t"})",
       "2:2: unknown key `gradeint` in this `tape` step; did you mean `gradient`?"},
      {R"({"op": "exp", "inputs": ["ww"]})",
       "2:26: no variable, constant or earlier step is named `ww`; did you mean `w`?"},
      {R"({"op": "exp", "inputs": "w"})", "2:25: expected a list for `inputs`, found a string; "},
      {R"({"op": "*", "inputs": ["w"]})", "2:8: `*` takes two inputs, not 1; "},
      {R"({"name": "tf", "op": "exp", "inputs": ["w"]})", "2:10: the name `tf` is reserved; choose another"},
      {R"({"repeat": -1, "steps": []})",
       "2:12: expected a whole number from 0 up for `repeat`, found the number -1; "},
      {R"({"scope": "encoder"})", "2:1: this object needs the key `steps`; "},
      {R"({"variable": "v", "value": 1, "dtype": "flaot32"})",
       "2:40: `dtype` cannot be `flaot32`; did you mean `float32`?"},
      {R"({"constant": "c", "value": 1, "shape": []})",
       "2:31: `shape` cannot go with `value`; keep one of them"},
  };
  for (const auto& mistake : mistakes) CHECK(complaint_about(model_with(mistake.first)) == mistake.second);
}

TEST_CASE("a newer version is refused by its number, whatever keys it has") {
  CHECK(complaint_about(R"({"format": "whygrad-model", "version": 2, "novelty": 1})") ==
        "1:40: this model has version 2, and this whygrad reads up to version 1; install a newer whygrad");
}

}  // namespace
}  // namespace whygrad::json
