#pragma once

#include "viz/graph/fold/box_graph.hpp"

namespace whygrad::graph {

// Gives every finding of the graph's query a box, and marks every cut.
void place_marks(BoxGraph& graph);

}  // namespace whygrad::graph
