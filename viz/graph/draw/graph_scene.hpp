#pragma once

#include "viz/graph/fold/outline.hpp"
#include "viz/graph/layout/graphviz.hpp"
#include "viz/graph/view.hpp"

namespace whygrad::graph {

// Frames, then edges, then cards.
Scene draw_graph(const Outline& outline, const View& view, RowPlacer& placer);

}  // namespace whygrad::graph
