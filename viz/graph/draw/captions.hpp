#pragma once

#include <string>

#include "viz/graph/fold/diagram.hpp"

// The words on boxes and groups, at full length. They hold at every step: the numbers are in badges.hpp.
namespace whygrad::graph {

struct Caption {
  std::string title;
  std::string detail;
  std::string count;  // of a loop or a fold: `×200`
  std::string tooltip;
};

std::string box_title(const BoxGraph& graph, BoxId id);
Caption box_caption(const BoxGraph& graph, BoxId box);
Caption group_caption(const Outline& outline, const Member& group);
Caption card_caption(const Outline& outline, const Card& card);

// `gradient of loss, line 9`
std::string graph_title(const BoxGraph& graph);

}  // namespace whygrad::graph
