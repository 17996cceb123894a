#pragma once

#include <optional>

#include "engine/analysis/diagnosis.hpp"
#include "viz/graph/scene.hpp"

namespace whygrad::gui {

// What every pane points at. A finding comes with the node that it blames.
struct Selection {
  std::optional<std::size_t> finding;
  trace::NodeId node = trace::NodeId::none;
  trace::ValueId value = trace::ValueId::none;
  trace::ScopeId scope = trace::ScopeId::none;
  graph::GroupKey group;
  std::string group_label;

  bool operator==(const Selection&) const = default;
};

Selection selection_of_node(const trace::Trace& trace, trace::NodeId node);
Selection selection_of_value(const trace::Trace& trace, trace::ValueId value);
Selection selection_of_finding(const analysis::Examination& examination, std::size_t finding);
Selection selection_of_item(const analysis::Examination& examination, const graph::Item& item);

// The first warning or error; failing that, the first source.
Selection first_selection(const analysis::Examination& examination);

// What stands for `selection` once the model was edited and run again.
Selection carried_over(const Selection& selection, const analysis::Examination& before,
                       const analysis::Examination& after);

trace::Location location_of(const analysis::Examination& examination, const Selection& selection);

// The box or group that shows it.
std::optional<std::size_t> item_of(const graph::Scene& scene, const Selection& selection);

}  // namespace whygrad::gui
