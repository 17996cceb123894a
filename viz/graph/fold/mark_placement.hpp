#pragma once

#include "viz/graph/fold/box_graph.hpp"
#include "viz/graph/fold/culprits.hpp"

namespace whygrad::graph {

// Gives every finding of the graph's line a box, and marks every cut.
void place_marks(BoxGraph& graph, const Culprits& culprits);

}  // namespace whygrad::graph
