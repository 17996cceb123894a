#include "app/gui/graph/highlight.hpp"

#include <algorithm>

#include "app/gui/graph/drawing.hpp"

namespace whygrad::gui {
namespace {

std::vector<trace::NodeId> nodes_inside(const graph::Scene& scene, const graph::Item& item) {
  std::vector<trace::NodeId> nodes = item.nodes;
  if (item.kind != graph::ItemKind::open_group) return nodes;
  for (const graph::Item& other : scene.items) {
    if (!to_qt(item.bounds).contains(to_qt(other.bounds))) continue;
    nodes.insert(nodes.end(), other.nodes.begin(), other.nodes.end());
  }
  std::sort(nodes.begin(), nodes.end());
  return nodes;
}

}  // namespace

std::vector<std::size_t> highlighted_items(const Investigation& investigation, const graph::Scene& scene,
                                           std::size_t selected, Highlight wanted) {
  if (!wanted.upstream && !wanted.downstream) return {};
  const Selection& selection = investigation.selection();
  const std::vector<trace::NodeId> start = selection.group.empty() && selection.node != trace::NodeId::none
                                               ? std::vector{selection.node}
                                               : nodes_inside(scene, scene.items[selected]);
  std::vector<bool> reached(scene.items.size());
  const auto reach = [&](const std::vector<trace::NodeId>& nodes) {
    for (const std::size_t index : graph::items_of(scene, nodes)) reached[index] = true;
  };
  if (wanted.upstream) reach(investigation.picture().upstream(investigation.view(), start));
  if (wanted.downstream) reach(investigation.picture().downstream(investigation.view(), start));

  std::vector<std::size_t> lit;
  for (std::size_t index = 0; index < scene.items.size(); ++index) {
    const graph::Item& item = scene.items[index];
    const auto culprit =
        item.kind == graph::ItemKind::finding ? graph::find_node(scene, item.node) : std::nullopt;
    const bool is_backdrop =
        item.kind == graph::ItemKind::open_group || item.kind == graph::ItemKind::decoration;
    if (reached[index] || is_backdrop || (culprit && reached[*culprit])) lit.push_back(index);
  }
  return lit;
}

}  // namespace whygrad::gui
