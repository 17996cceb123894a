#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/names.hpp"
#include "viz/report/plain_text.hpp"
#include "viz/report/tables.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::report {
namespace {

constexpr std::size_t longest_path = 9;
constexpr std::size_t longest_name = 40;

std::string line_text(const trace::Trace& trace, const trace::Location& location, trace::Symbol home_file) {
  if (!location.known()) return "";
  if (location.file == home_file) return fmt::format("line {}", location.span.line);
  return location_text(trace.text(location.file), {.line = location.span.line});
}

Cell remark_on(const analysis::Finding& finding, trace::NodeId node) {
  if (node == finding.node) return {"<- here", style_of(finding.severity)};
  for (const analysis::FurtherCut& cut : finding.also) {
    if (cut.node == node) return {"<- also", Style::warning};
  }
  return {};
}

Row step_row(const trace::Trace& trace, const analysis::Finding& finding, std::size_t step) {
  const trace::ValueId value = finding.path[step];
  const trace::Node& node = trace.producer(value);
  const std::string name = clipped(printable(analysis::value_name(trace, value)), longest_name);
  const std::string op = step == 0 ? "" : clipped(printable(analysis::op_name(trace, node)), longest_name);
  return {{(step == 0 ? "" : "-> ") + name},
          {analysis::type_text(trace, value)},
          {op, Style::faint},
          {line_text(trace, trace.location(node.frame), finding.location.file), Style::faint},
          remark_on(finding, trace.values[value].producer)};
}

std::vector<bool> steps_worth_showing(const trace::Trace& trace, const analysis::Finding& finding) {
  const std::size_t length = finding.path.size();
  std::vector<bool> shown(length, length <= longest_path);
  shown[0] = shown[1] = shown[length - 1] = true;
  for (std::size_t step = 1; step < length; ++step) {
    const trace::NodeId node = trace.values[finding.path[step]].producer;
    if (!remark_on(finding, node).text.empty()) shown[step] = true;
    if (node == finding.node) shown[step - 1] = shown[std::min(step + 1, length - 1)] = true;
  }
  // A row that stands for one step saves nothing.
  for (std::size_t step = 1; step + 1 < length; ++step) {
    if (shown[step - 1] && shown[step + 1]) shown[step] = true;
  }
  return shown;
}

}  // namespace

std::vector<Row> path_table(const trace::Trace& trace, const analysis::Finding& finding) {
  if (finding.path.size() < 2) return {};
  const std::vector<bool> shown = steps_worth_showing(trace, finding);
  std::vector<Row> rows;
  std::size_t skipped = 0;
  for (std::size_t step = 0; step < shown.size(); ++step) {
    if (!shown[step]) {
      ++skipped;
      continue;
    }
    if (skipped > 0) rows.push_back({{fmt::format("   ... {} more steps", skipped), Style::faint}});
    skipped = 0;
    rows.push_back(step_row(trace, finding, step));
  }
  return rows;
}

}  // namespace whygrad::report
