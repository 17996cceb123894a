#pragma once

#include "viz/graph/draw/run_extent.hpp"
#include "viz/graph/draw/step_numbers.hpp"
#include "viz/graph/fold/outline.hpp"
#include "viz/graph/layout/graphviz.hpp"
#include "viz/graph/view.hpp"

namespace whygrad::graph {

// Frames, then edges, then cards.
Scene draw_graph(const Outline& outline, const View& view, const StepNumbers& numbers, const RunExtent& run,
                 RowPlacer& placer);

}  // namespace whygrad::graph
