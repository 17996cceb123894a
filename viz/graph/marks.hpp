#pragma once

#include <string_view>
#include <vector>

#include "engine/analysis/diagnosis.hpp"
#include "viz/graph/scene.hpp"

namespace whygrad::graph {

// Each rule has a line drawing of its own, 12 pixels square, so that causes differ without colour.
void add_mark(std::vector<Shape>& shapes, std::string_view rule, Point centre, Ink ink);

// The cross on an edge where the gradient stops.
void add_cut_sign(std::vector<Shape>& shapes, Point centre, Ink ink);

Ink severity_ink(analysis::Severity severity);
Ink severity_fill(analysis::Severity severity);

}  // namespace whygrad::graph
