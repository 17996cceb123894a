#pragma once

#include "engine/analysis/compare/comparison.hpp"
#include "viz/graph/picture.hpp"

namespace whygrad::report {

// A place of a comparison in its run's graph, with the groups around it open.
struct Sight {
  graph::View view;
  graph::Scene scene;
  std::optional<std::size_t> item;  // empty if the graph has nothing that stands for it
};

Sight sight_of(const graph::Picture& picture, const compare::Place& place);

}  // namespace whygrad::report
