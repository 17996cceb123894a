#pragma once

#include <string>
#include <vector>

#include "engine/trace/trace.hpp"
#include "viz/graph/scene.hpp"

// Charts fill the size given. With nothing to show, they say so in words. Each point or cell is an Item of
// kind `datum`, tagged with its query, value and node.
namespace whygrad::graph {

struct ChartSize {
  double width = 640;
  double height = 260;
};

// The queries made by the same line as `query`, in order: the stops of a step slider.
std::vector<trace::QueryId> training_steps(const trace::Trace& trace, trace::QueryId query);

// The gradient's norm at each layer or time step, on a log scale.
Scene depth_chart(const trace::Trace& trace, trace::QueryId query, ChartSize size = {});

// Layers by training steps, with the step of `query` outlined.
Scene heat_map(const trace::Trace& trace, trace::QueryId query, ChartSize size = {});

// `ink` is Ink::data for a value and Ink::gradient for its gradient.
Scene histogram(const trace::Contents& contents, Ink ink, ChartSize size = {300, 120});

}  // namespace whygrad::graph
