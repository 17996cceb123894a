#pragma once

#include <optional>

#include "engine/analysis/diagnosis.hpp"
#include "viz/graph/facts.hpp"
#include "viz/graph/scene.hpp"

namespace whygrad::gui {

// What every pane points at. A finding comes with the node that it blames.
struct Selection {
  std::optional<std::size_t> finding;
  // Each step has nodes, values and scopes of its own. These are of the graph that is drawn.
  trace::NodeId node = trace::NodeId::none;
  trace::ValueId value = trace::ValueId::none;
  trace::ScopeId scope = trace::ScopeId::none;
  std::vector<trace::NodeId> nodes;             // of a card that stands for several weights
  trace::FrameId frame = trace::FrameId::none;  // its own place, if a box or a group told of it
  // These hold at every step.
  graph::GroupKey group;
  std::string group_label;
  std::string path;  // a module's or a source's
  std::string key;   // of the box or group that stands for just this

  graph::Subject subject() const { return {finding, node, value, group, path, nodes}; }
  bool operator==(const Selection&) const = default;
};

Selection selection_of_node(const trace::Trace& trace, trace::NodeId node);
Selection selection_of_value(const trace::Trace& trace, trace::ValueId value);
Selection selection_of_finding(const analysis::Examination& examination, std::size_t finding);
Selection selection_of_item(const analysis::Examination& examination, const graph::Item& item);
Selection selection_of_subject(const analysis::Examination& examination, const graph::Subject& subject);

// The first warning or error; failing that, the first source.
Selection first_selection(const analysis::Examination& examination);

// The box or group that shows it.
std::optional<std::size_t> item_of(const graph::Scene& scene, const Selection& selection);

// The selection with all that its box or group adds: a node gains its key, a path its group.
Selection located(Selection selection, const analysis::Examination& examination, const graph::Scene& scene);

// The same thing in the graph of another step or query. Nothing, if it does not exist there.
Selection followed(const Selection& selection, const analysis::Examination& examination,
                   const graph::Scene& before, const graph::Scene& after);

trace::Location location_of(const analysis::Examination& examination, const Selection& selection);

}  // namespace whygrad::gui
