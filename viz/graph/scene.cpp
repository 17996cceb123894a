#include "viz/graph/scene.hpp"

#include <algorithm>
#include <cmath>

#include "engine/analysis/views/timeline.hpp"

namespace whygrad::graph {
namespace {

template <typename Predicate>
std::optional<std::size_t> find_item(const Scene& scene, Predicate matches) {
  const auto found = std::find_if(scene.items.begin(), scene.items.end(), matches);
  if (found == scene.items.end()) return std::nullopt;
  return found - scene.items.begin();
}

}  // namespace

double SizeScale::share(double norm) const {
  if (!(norm > 0)) return 0;
  if (!(high > low)) return 0.5;
  return std::clamp((std::log(norm) - std::log(low)) / (std::log(high) - std::log(low)), 0.0, 1.0);
}

std::optional<std::size_t> find_node(const Scene& scene, trace::NodeId node) {
  // A weight may have a box of its own and also belong to a closed group.
  if (auto own = find_item(scene, [&](const Item& item) {
        return item.kind == ItemKind::box && item.node == node && node != trace::NodeId::none;
      })) {
    return own;
  }
  return find_item(scene, [&](const Item& item) {
    return std::binary_search(item.nodes.begin(), item.nodes.end(), node);
  });
}

std::optional<std::size_t> find_group(const Scene& scene, const GroupKey& group) {
  if (group.empty()) return std::nullopt;
  return find_item(scene, [&](const Item& item) { return item.group == group; });
}

std::optional<std::size_t> find_key(const Scene& scene, std::string_view key) {
  if (key.empty()) return std::nullopt;
  return find_item(scene, [&](const Item& item) { return item.key == key; });
}

std::optional<std::size_t> find_path(const Scene& scene, std::string_view path) {
  if (path.empty()) return std::nullopt;
  if (auto own = find_item(scene, [&](const Item& item) { return item.path == path; })) return own;
  return find_item(scene, [&](const Item& item) { return analysis::is_within(item.path, path); });
}

std::optional<std::size_t> find_finding(const Scene& scene, std::size_t finding) {
  return find_item(
      scene, [&](const Item& item) { return item.kind == ItemKind::finding && item.finding == finding; });
}

std::vector<std::size_t> items_of(const Scene& scene, const std::vector<trace::NodeId>& nodes) {
  const auto is_wanted = [&](trace::NodeId node) {
    return std::binary_search(nodes.begin(), nodes.end(), node);
  };
  std::vector<bool> holds(scene.items.size());
  for (std::size_t index = 0; index < scene.items.size(); ++index) {
    holds[index] = std::any_of(scene.items[index].nodes.begin(), scene.items[index].nodes.end(), is_wanted);
  }
  std::vector<std::size_t> found;
  for (std::size_t index = 0; index < scene.items.size(); ++index) {
    const Item& item = scene.items[index];
    if (item.kind == ItemKind::edge ? holds[item.from] && holds[item.to] : holds[index])
      found.push_back(index);
  }
  return found;
}

}  // namespace whygrad::graph
