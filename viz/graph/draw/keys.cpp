#include "viz/graph/draw/keys.hpp"

#include <map>

#include <fmt/core.h>

#include "viz/graph/draw/captions.hpp"

namespace whygrad::graph {

std::vector<std::string> card_keys(const Outline& outline, const Diagram& diagram) {
  const BoxGraph& graph = outline.graph;
  std::vector<std::size_t> first_consumers(diagram.cards.size(), SIZE_MAX);
  for (auto wire = diagram.wires.rbegin(); wire != diagram.wires.rend(); ++wire)
    first_consumers[wire->from] = wire->to;

  std::vector<std::string> keys;
  std::map<std::string, int> seen;
  for (std::size_t index = 0; index < diagram.cards.size(); ++index) {
    const Card& card = diagram.cards[index];
    if (card.kind == CardKind::group) {
      keys.push_back(card.key);
      continue;
    }
    const std::string name = card.kind == CardKind::more ? "more" : box_title(graph, card.member.first);
    std::string key;
    if (card.kind == CardKind::box && !outline.path_of(card.member).empty()) {
      key = "@" + name;
    } else if (card.kind == CardKind::box && !graph.boxes[card.member.first].leaf) {
      key = fmt::format(":{}:{}", diagram.frames[card.frame].key, name);
    } else {
      // The cards of ops come first, so the consumer has its key.
      key = fmt::format("<{}<{}", first_consumers[index] < index ? keys[first_consumers[index]] : "", name);
    }
    // The count stands in front, where no name can imitate it.
    const int earlier = seen[key]++;
    keys.push_back(earlier == 0 ? key : std::to_string(earlier) + key);
  }
  return keys;
}

}  // namespace whygrad::graph
