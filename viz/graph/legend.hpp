#pragma once

#include <string_view>

#include "viz/graph/scene.hpp"

namespace whygrad::graph {

// Explains what a graph uses, in rows no wider than `width`. A width of 0 gives one entry a row.
Scene legend(const Scene& graph, double width);

// A rule's mark alone, 16 pixels square, for use as an icon.
Scene mark_icon(std::string_view rule, Ink ink);

// The graph under its title and above its legend: what a file holds.
Scene poster(const Scene& graph);

}  // namespace whygrad::graph
