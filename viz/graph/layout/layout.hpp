#pragma once

#include <vector>

#include "viz/graph/fold/diagram.hpp"
#include "viz/graph/layout/level.hpp"

namespace whygrad::graph {

inline constexpr double frame_header = 22;

struct Sizes {
  std::vector<Block> cards;
  std::vector<double> titles;  // the width of each frame's
};

struct Layout {
  std::vector<Rect> frames;   // the first is the whole picture
  std::vector<Point> titles;  // their top left corners, clear of the edges that enter
  std::vector<Point> cards;
  std::vector<Route> wires;
};

// Lays out one open group at a time, from the innermost. An edge that crosses a group's border is cut there
// into legs, and the point where it crosses is a port of that group for the level around it.
Layout lay_out(const Diagram& diagram, const Sizes& sizes, RowPlacer& placer);

}  // namespace whygrad::graph
