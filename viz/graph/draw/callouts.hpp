#pragma once

#include "viz/graph/fold/box_graph.hpp"
#include "viz/graph/scene.hpp"

// How a finding or a cut looks on its card.
namespace whygrad::graph {

inline constexpr double cap_height = 22;
inline constexpr double corner_radius = 6;  // of cards, and so of their caps

// A cap over the top of a card's `body` and, at a finding's own place, its words beside it.
Item mark_item(const BoxGraph& graph, const Mark& mark, const Rect& body);

}  // namespace whygrad::graph
