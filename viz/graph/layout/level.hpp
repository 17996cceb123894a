#pragma once

#include <vector>

#include "viz/graph/layout/graphviz.hpp"
#include "viz/graph/scene.hpp"

namespace whygrad::graph {

// The inside of one open group. Groups within it are blocks whose sizes and ports are settled already.
struct Block {
  enum class Kind : std::uint8_t {
    card,
    frame,
    entry,  // where an edge crosses the group's top
    exit,
  };

  Kind kind = Kind::card;
  double width = 0;
  double height = 0;
  Rect body;  // the part of a card that edges touch
};

// The part of an edge that lies in this level. Those of one `net` share a trunk.
struct Leg {
  std::size_t from = 0;
  std::size_t to = 0;
  std::size_t net = 0;
  double from_x = 0;  // from the block's left side
  double to_x = 0;
  bool carries_gradient = false;
  bool cut = false;
};

struct Level {
  std::vector<Block> blocks;
  std::vector<Leg> legs;
  double header = 0;  // room for a title above the first row
};

// Points that an edge passes downwards. It is vertical at each of them.
using Route = std::vector<Point>;

struct LevelLayout {
  double width = 0;
  double height = 0;
  std::vector<Point> corners;  // of the blocks
  std::vector<Route> routes;   // of the legs
};

// Blocks stand in rows, and edges bend only in the gaps between rows, so none runs through a block.
LevelLayout lay_out_level(const Level& level, RowPlacer& placer);

}  // namespace whygrad::graph
