#pragma once

#include <string>

#include "viz/graph/fold/diagram.hpp"

// The words on boxes and groups, at full length.
namespace whygrad::graph {

struct Caption {
  std::string title;
  std::string detail;
  std::string badge;  // a source's gradient, a fold's count
  Ink badge_ink = Ink::muted_text;
  std::string tooltip;
};

std::string box_title(const BoxGraph& graph, BoxId id);
Caption box_caption(const BoxGraph& graph, BoxId box);
Caption group_caption(const Outline& outline, const Member& group);
Caption card_caption(const Outline& outline, const Card& card);

// `gradient of loss, line 9`
std::string graph_title(const BoxGraph& graph);

}  // namespace whygrad::graph
