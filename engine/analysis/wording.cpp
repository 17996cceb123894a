#include "engine/analysis/wording.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/analysis/flow/walk.hpp"
#include "engine/analysis/names.hpp"
#include "engine/trace/notebook_cell.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::analysis {

std::string enumeration(const std::vector<std::string>& items) {
  std::string text;
  for (std::size_t at = 0; at < items.size(); ++at) {
    if (at > 0) text += at + 1 == items.size() ? " and " : ", ";
    text += items[at];
  }
  return text;
}

std::string listing(const std::vector<std::string>& names) {
  constexpr std::size_t most_named = 4;
  const std::size_t named = names.size() > most_named ? most_named - 1 : names.size();
  std::vector<std::string> items;
  for (std::size_t at = 0; at < named; ++at) items.push_back("`" + names[at] + "`");
  if (named < names.size()) items.push_back(fmt::format("{} more", names.size() - named));
  return enumeration(items);
}

std::string quoted_value(const Trace& trace, ValueId value) { return "`" + value_name(trace, value) + "`"; }

std::string quoted_op(const Trace& trace, const Node& node) {
  const std::string name = op_name(trace, node);
  return name.starts_with('.') && name != ".data" && name.find_first_of("(= ") == std::string::npos
             ? "`" + name + "()`"
             : "`" + name + "`";
}

std::string quoted_target(const Trace& trace, const Query& query) {
  const bool has_name = query.targets.size() == 1 && (trace.values[query.targets[0]].name != Symbol::empty ||
                                                      is_variable(trace, query.targets[0]));
  return has_name ? "`" + target_name(trace, query, query.targets[0]) + "`" : "the target";
}

std::string identifier_or(const TraceIndex& index, ValueId value, std::string_view placeholder) {
  const Trace& trace = index.trace;
  const bool has_name = is_variable(trace, value) || trace.values[value].name != Symbol::empty;
  const std::string name = has_name ? index.name(value) : "";
  return name.empty() || name.find_first_of(" /:") != std::string::npos ? std::string(placeholder) : name;
}

std::string line_text(const Trace& trace, FrameId frame, FrameId seen_from) {
  const Location place = trace.location(frame);
  if (!place.known()) return "an unknown line";
  if (place.file == trace.location(seen_from).file || cell_of(trace, place.file) != nullptr)
    return line_words(trace, place);
  return fmt::format("line {} of {}", place.span.line, trace.text(place.file));
}

std::string share_text(std::int64_t count, std::int64_t size) {
  if (size == 1) return "the value";
  return count == size ? fmt::format("all {} elements", size) : fmt::format("{} of {} elements", count, size);
}

std::string figure_text(const Trace& trace, double figure, std::string_view about) {
  const bool has_one_digit =
      std::isnormal(figure) && fmt::format("{:.6e}", figure).find(".000000e") != std::string::npos;
  return trace.run.recorded && has_one_digit ? fmt::format("{}{:g}", about, figure) : number_text(figure);
}

std::string range_text(const Trace& trace, const Stats& stats) {
  std::string range = figure_text(trace, stats.min);
  if (stats.min != stats.max) {
    range = fmt::format("between {} and {}", range, figure_text(trace, stats.max));
  } else if (stats.size > 1 && rounding_error(trace, stats.min) > 0) {
    range = fmt::format("about {:.3g}", stats.min);  // rounding may have made the two ends meet
  }
  if (stats.estimated) return fmt::format("{} in a sample of its {} elements", range, stats.size);
  return stats.size == 1 ? range : fmt::format("{} in all {} elements", range, stats.size);
}

std::string straight_through(const Trace& trace, std::string_view hard) {
  return filled(phrases(trace).straight_through, hard);
}

bool is_ambient(const Trace& trace, TapeId tape) {
  return tape != TapeId::none && trace.tapes[tape].persistent && trace.tapes[tape].frame == FrameId::none;
}

FrameId creation_frame(const Trace& trace, ValueId value) {
  const VariableId variable = trace.values[value].variable;
  const FrameId declared = variable == VariableId::none ? FrameId::none : trace.variables[variable].frame;
  return declared == FrameId::none ? trace.producer(value).frame : declared;
}

}  // namespace whygrad::analysis
