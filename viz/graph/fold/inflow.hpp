#pragma once

#include <vector>

#include "viz/graph/fold/outline.hpp"

namespace whygrad::graph {

// Links that one edge stands for.
struct Bundle {
  const Link* link = nullptr;  // the most telling one
  std::size_t count = 0;
  std::size_t gradients = 0;  // how many of them carry one
  bool has_several_values = false;

  void add(const Bundle& other);
  void add(const Link& one);
};

// What flows into a box or a closed group from outside it.
struct Inflow {
  std::vector<Bundle> from_ops;  // one for each producer
  std::vector<Bundle> shown_leaves;
  std::vector<BoxId> hidden_leaves;  // a layer's weights, literals, and whatever would be too many
};

// The leaf `sought` is shown beside a box however many others there are.
Inflow inflow(const Outline& outline, const Member& member, BoxId sought = no_box);

}  // namespace whygrad::graph
