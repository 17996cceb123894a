#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/names.hpp"
#include "engine/trace/notebook_cell.hpp"
#include "viz/graph/places.hpp"
#include "viz/report/plain_text.hpp"
#include "viz/report/tables.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::report {
namespace {

constexpr std::size_t longest_path = 9;
constexpr std::size_t longest_stretch = 1000;
constexpr std::size_t longest_name = 40;

// The finding's heading names its file, so only other files are named here, and in full.
std::string step_place(const trace::Trace& trace, const trace::Location& location, trace::Symbol home_file) {
  if (!location.known()) return "";
  if (location.file != home_file && trace::cell_of(trace, location.file) == nullptr)
    return location_text(trace.text(location.file), {.line = location.span.line});
  return graph::place_in_file(trace, location);
}

Cell remark_on(const analysis::Finding& finding, trace::NodeId node) {
  if (node == finding.node) return {"<- here", style_of(finding.severity)};
  for (const analysis::FurtherCut& cut : finding.also) {
    if (cut.node == node) return {"<- also", Style::warning};
  }
  return {};
}

struct PathStep {
  trace::ValueId value = trace::ValueId::none;
  Cell remark;
  bool blamed = false;
};

// One call of the user's may run several ops, such as the step out to NumPy and `np.log` itself. The last
// stands for them all. A named value ends a call, which keeps the passes of a loop apart.
std::vector<PathStep> steps_by_call(const trace::Trace& trace, const analysis::Finding& finding) {
  std::vector<PathStep> steps;
  for (const trace::ValueId value : finding.path) {
    const bool same_call = steps.size() > 1 &&
                           trace.values[steps.back().value].name == trace::Symbol::empty &&
                           trace.producer(steps.back().value).frame == trace.producer(value).frame &&
                           trace.producer(steps.back().value).call == trace.producer(value).call &&
                           trace.producer(value).call != trace::Symbol::empty;
    if (!same_call) steps.emplace_back();
    PathStep& step = steps.back();
    const trace::NodeId node = trace.values[value].producer;
    step.value = value;
    step.blamed |= node == finding.node;
    if (step.remark.text.empty() || node == finding.node) step.remark = remark_on(finding, node);
  }
  return steps;
}

Row step_row(const trace::Trace& trace, const PathStep& step, bool first, trace::Symbol home_file) {
  const trace::Node& node = trace.producer(step.value);
  const std::string name = clipped(printable(analysis::value_name(trace, step.value)), longest_name);
  const std::string op = first ? "" : clipped(printable(analysis::op_name(trace, node)), longest_name);
  return {{(first ? "" : "-> ") + name},
          {analysis::type_text(trace, step.value)},
          {op == name ? "" : op, Style::faint},
          {step_place(trace, trace.location(node.frame), home_file), Style::faint},
          step.remark};
}

std::vector<bool> worth_showing(const std::vector<PathStep>& steps) {
  const std::size_t length = steps.size();
  std::vector<bool> shown(length, length <= longest_path);
  shown[0] = shown[1] = shown[length - 1] = true;
  for (std::size_t index = 1; index < length; ++index) {
    if (!steps[index].remark.text.empty()) shown[index] = true;
    if (steps[index].blamed) shown[index - 1] = shown[std::min(index + 1, length - 1)] = true;
  }
  // A row that stands for one step saves nothing.
  for (std::size_t index = 1; index + 1 < length; ++index) {
    if (shown[index - 1] && shown[index + 1]) shown[index] = true;
  }
  return shown;
}

// Spelling a step takes a while, and a path may have a million.
std::vector<PathStretch> stretches_of(const trace::Trace& trace, const analysis::Finding& finding,
                                      Length length) {
  if (finding.path.size() < 2) return {};
  const std::vector<PathStep> steps = steps_by_call(trace, finding);
  const std::vector<bool> shown = worth_showing(steps);
  std::vector<PathStretch> stretches;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (index == 0 || shown[index] != shown[index - 1]) stretches.push_back({.is_essential = shown[index]});
    PathStretch& stretch = stretches.back();
    const bool is_spelt = shown[index] || (length == Length::whole && stretch.steps.size() < longest_stretch);
    if (is_spelt) stretch.steps.push_back(step_row(trace, steps[index], index == 0, finding.location.file));
    ++stretch.length;
  }
  return stretches;
}

}  // namespace

std::vector<PathStretch> whole_path(const trace::Trace& trace, const analysis::Finding& finding) {
  return stretches_of(trace, finding, Length::whole);
}

std::vector<Row> path_table(const trace::Trace& trace, const analysis::Finding& finding) {
  std::vector<Row> rows;
  for (const PathStretch& stretch : stretches_of(trace, finding, Length::brief)) {
    rows.insert(rows.end(), stretch.steps.begin(), stretch.steps.end());
    if (!stretch.is_essential)
      rows.push_back({{fmt::format("   ... {} more steps", stretch.length), Style::faint}});
  }
  return rows;
}

}  // namespace whygrad::report
