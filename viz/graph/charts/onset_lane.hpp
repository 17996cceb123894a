#pragma once

#include <vector>

#include "viz/graph/charts/step_axis.hpp"

// The top of a timeline, where each finding is marked at the step at which it begins.
namespace whygrad::graph {

inline constexpr double onset_lane = 17;  // its height

// The marks, with their rules where there is room between `left` and `right`, and a line through the plot
// for each step that has any.
std::vector<Item> onset_items(const analysis::Timeline& timeline, const StepAxis& axis, const Rect& plot,
                              double left, double right);

}  // namespace whygrad::graph
