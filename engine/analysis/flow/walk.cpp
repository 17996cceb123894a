#include "engine/analysis/flow/walk.hpp"

#include <cmath>

#include <fmt/core.h>

namespace whygrad::analysis {

std::optional<ValueId> AncestorSearch::latest(ValueId start) {
  if (searched_.contains(start)) return found_.get(start);
  std::vector<ValueId> unsearched =
      ancestors(trace_, {start}, [&](const Node& node, const Edge& edge, ValueId output) {
        return !searched_.contains(edge.from) && follow_(node, edge, output);
      });
  std::sort(unsearched.begin(), unsearched.end());
  for (const ValueId value : unsearched) {
    searched_.insert(value);
    std::optional<ValueId>& found = found_[value];
    if (wanted_(value)) found = value;
    const Node& node = trace_.producer(value);
    for (const Edge& edge : node.inputs) {
      if (edge.flow != Flow::shape_only && follow_(node, edge, value))
        found = std::max(found, found_.get(edge.from));
    }
  }
  return found_.get(start);
}

double rounding_error(const Trace& trace, double figure) {
  if (!trace.run.recorded) return 0;
  const bool has_three_digits = fmt::format("{:.6e}", figure).find("0000e") != std::string::npos;
  return has_three_digits ? 0.01 * std::abs(figure) : 0;
}

}  // namespace whygrad::analysis
