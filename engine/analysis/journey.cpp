#include "engine/analysis/journey.hpp"

#include "engine/analysis/names.hpp"
#include "engine/analysis/wording.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::analysis {
namespace {

std::string extent_text(const Trace& trace, const Stats& stats) {
  if (stats.size <= 0) return "";
  if (stats.non_finite())
    return fmt::format("{} {}", stats.size == 1 ? "is" : "holds", stats.nans > 0 ? "NaN" : "inf");
  const auto figure = [&](double number) { return figure_text(trace, number, "≈"); };
  const std::string range =
      stats.min == stats.max ? figure(stats.min) : figure(stats.min) + " to " + figure(stats.max);
  if (stats.size == 1) return "is " + range;
  return stats.estimated ? range + " in a sample" : range;
}

}  // namespace

Waypoint waypoint_at(const Trace& trace, FrameId frame, std::string name, std::string detail) {
  return {std::move(name), std::move(detail), trace.location(frame)};
}

Waypoint waypoint_of(const Trace& trace, ValueId value, std::string_view role) {
  const Value& shown = trace.values[value];
  // The source text of a value that a loss makes inside itself would be that of the whole loss.
  const bool has_name = shown.name != Symbol::empty || is_variable(trace, value);
  std::vector<std::string> parts = {std::string(role), shown.shape.empty() ? "" : shape_text(shown.shape),
                                    extent_text(trace, shown.stats)};
  std::erase(parts, "");
  const Node& producer = trace.producer(value);
  return waypoint_at(trace, creation_frame(trace, value),
                     has_name                          ? value_name(trace, value)
                     : producer.role == Role::constant ? "data"
                                                       : op_name(trace, producer),
                     fmt::format("{}", fmt::join(parts, "\n")));
}

Waypoint at_fault(Waypoint waypoint) {
  waypoint.at_fault = true;
  return waypoint;
}

Waypoint dead_end(Waypoint waypoint) {
  waypoint.dead_end = true;
  return waypoint;
}

}  // namespace whygrad::analysis
