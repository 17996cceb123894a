#pragma once

#include <string>

#include "viz/graph/fold/diagram.hpp"

// The words on boxes, groups and edges, at full length.
namespace whygrad::graph {

struct Caption {
  std::string title;
  std::string detail;
  std::string badge;  // a source's gradient, a fold's count
  Ink badge_ink = Ink::muted_text;
  std::string tooltip;
};

Caption box_caption(const BoxGraph& graph, BoxId box);
Caption group_caption(const Outline& outline, const Member& group);
Caption card_caption(const Outline& outline, const Card& card);

// `∇ 0.125`, `∇ 0`, `∇ NaN`; the number is the norm.
std::string gradient_text(const trace::Stats& gradient);

// What came back over a wire, as far as it is known. Several links give a bound.
struct WireGradient {
  trace::Stats stats;
  bool bound = false;
};

WireGradient wire_gradient(const BoxGraph& graph, const Wire& wire);
// Empty unless it carries a measured gradient.
std::string wire_label(const BoxGraph& graph, const Wire& wire);
std::string wire_tooltip(const BoxGraph& graph, const Wire& wire);

// `gradient of loss, line 9`
std::string graph_title(const BoxGraph& graph);

}  // namespace whygrad::graph
