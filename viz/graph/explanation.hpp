#pragma once

#include <optional>

#include "engine/analysis/diagnosis.hpp"
#include "viz/graph/scene.hpp"

namespace whygrad::graph {

// A small picture of a fault that the graph cannot show, since it lies in the loss's inputs or between the
// backward pass and the weights. It is `width` wide, from 240 up, and as high as it needs to be.
std::optional<Scene> explanation(const analysis::Examination& examination, std::size_t finding, double width);

}  // namespace whygrad::graph
