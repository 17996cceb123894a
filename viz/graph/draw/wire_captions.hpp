#pragma once

#include <string>

#include "viz/graph/fold/diagram.hpp"

// The words on edges, at full length.
namespace whygrad::graph {

// What came back over a wire, as far as it is known. Several links give a bound.
struct WireGradient {
  trace::Stats stats;
  bool bound = false;
};

WireGradient wire_gradient(const BoxGraph& graph, const Wire& wire);
// Empty unless it carries a measured gradient.
std::string wire_label(const BoxGraph& graph, const Wire& wire);
std::string wire_tooltip(const BoxGraph& graph, const Wire& wire);

}  // namespace whygrad::graph
