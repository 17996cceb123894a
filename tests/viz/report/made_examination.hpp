#pragma once

#include "engine/analysis/coverage.hpp"

namespace whygrad::report {

// An examination put together by hand, so that a test of layout does not depend on the rules' wording.
class MadeExamination {
 public:
  explicit MadeExamination(std::vector<std::string> lines, const std::string& file = "model.py")
      : file_(trace.intern(file)) {
    trace.files.push_back({file_, std::move(lines)});
  }

  trace::Location place(int line, int column, int end_column) const {
    return {file_, {line, column, line, end_column}};
  }

  trace::ValueId add_value(const std::string& name, const std::string& call, int line,
                           const trace::Shape& shape = {}) {
    const trace::Node node{.op = trace.intern(call), .call = trace.intern(call), .frame = frame_on(line)};
    const trace::Value value{.name = trace.intern(name), .dtype = trace.intern("float32"), .shape = shape};
    return trace.nodes[trace.add_node(node, {value})].outputs[0];
  }

  // Each source gets a scalar gradient, or none.
  void add_query(int line, const std::vector<std::pair<trace::ValueId, std::optional<double>>>& gradients) {
    trace::Query query{.frame = frame_on(line)};
    analysis::QueryVerdict verdict;
    for (const auto& [value, gradient] : gradients) {
      trace::Source source{.value = value};
      if (gradient) {
        source.gradient = {.size = 1, .norm = *gradient};
        source.elements = {*gradient};
      }
      query.sources.push_back(source);
      verdict.sources.push_back({trace.text(trace.values[value].name), value,
                                 gradient ? analysis::Status::ok : analysis::Status::none, source.gradient});
    }
    trace.queries.add(query);
    diagnosis.queries.push_back(verdict);
  }

  trace::FrameId frame_on(int line) { return trace.intern(trace::Frame{place(line, 1, 2)}); }

  std::vector<analysis::Examination> done() const {
    analysis::Diagnosis covered = diagnosis;
    covered.coverage = analysis::measure_coverage(trace, diagnosis);
    return {{trace.text(file_), std::make_shared<trace::Trace>(trace), covered}};
  }

  trace::Trace trace;
  analysis::Diagnosis diagnosis;

 private:
  trace::Symbol file_;
};

// One finding with every part that a finding can have.
inline MadeExamination full_example() {
  MadeExamination made({"w = tf.Variable([1.0, 2.0])", "", "",
                        "def objective(error):", "    return np.mean(error)", "", "", "error = w * w",
                        "loss = objective(error)", "tape.gradient(loss, [w, b])"});
  const trace::ValueId weight = made.add_value("w", "tf.Variable", 1, {2});
  const trace::ValueId error = made.add_value("error", "*", 8, {2});
  const trace::ValueId loss = made.add_value("loss", "np.mean", 5);
  made.add_query(10, {{weight, std::nullopt}, {made.add_value("b", "tf.Variable", 2), 0.1F}});
  made.trace.run.output = "epoch 1\n";
  made.diagnosis.findings.push_back({
      .rule = "left-framework",
      .message = {.cause = analysis::spans_of("`w` gets no gradient")},
      .reason = "a tape cannot follow NumPy",
      .help = "use `tf.reduce_mean`",
      .location = made.place(5, 12, 26),
      .frame = made.trace.intern(
          trace::Frame{made.place(5, 12, 26), made.trace.intern("objective"), made.frame_on(9)}),
      .label = "it leaves here",
      .related = {{made.place(1, 5, 28), "the source"}},
      .evidence = {"first fact", "second fact"},
      .also = {{"stop-gradient", "it is stopped too", made.place(9, 8, 24)}},
      .sources = {"w"},
      .source_values = {weight},
      .query = trace::QueryId{0},
      .node = made.trace.values[loss].producer,
      .path = {weight, error, loss},
      .lost = "None; would be [1.0, 2.0]",
      .repeats = 3,
      .first_step = 2,
      .ranks = {0, 1, 2, 5},
  });
  return made;
}

}  // namespace whygrad::report
