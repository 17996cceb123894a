#pragma once

#include <string>

#include "viz/graph/draw/step_numbers.hpp"
#include "viz/graph/fold/diagram.hpp"

// The words on edges, at full length.
namespace whygrad::graph {

// What came back over a wire, as far as it is known. Several links give a bound.
struct WireGradient {
  trace::Stats stats;
  bool bound = false;
};

WireGradient wire_gradient(const BoxGraph& graph, const Wire& wire, const StepNumbers& numbers);
// Empty unless it carries a measured gradient.
std::string wire_label(const BoxGraph& graph, const Wire& wire, const StepNumbers& numbers);
std::string wire_tooltip(const BoxGraph& graph, const Wire& wire, const StepNumbers& numbers);

}  // namespace whygrad::graph
