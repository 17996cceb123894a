#include "engine/analysis/flow/walk.hpp"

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

}  // namespace whygrad::analysis
