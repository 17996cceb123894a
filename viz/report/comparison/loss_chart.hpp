#pragma once

#include "engine/analysis/compare/comparison.hpp"
#include "viz/graph/charts.hpp"

namespace whygrad::report {

// Both runs' losses of one of Comparison::losses, with the step at which they part. Where only the extremes
// of several steps are known, or there is no room for each step, a band stands for them.
graph::Scene loss_chart(const compare::Comparison& comparison, std::size_t line, graph::ChartSize size);

}  // namespace whygrad::report
