#pragma once

#include <vector>

#include "viz/graph/layout/level.hpp"

namespace whygrad::graph {

// Which rows each block of a level stands in. Row 0 is for entries and the last for exits.
struct Rows {
  // With `tall_frames`, a frame takes as many rows as its height is worth, so that ops can run beside it.
  Rows(const Level& level, bool tall_frames);

  std::vector<std::vector<std::size_t>> inputs;  // legs, by block
  std::vector<std::vector<std::size_t>> outputs;
  std::vector<bool> leaf;  // a card that only feeds others
  std::vector<int> first;
  std::vector<int> last;
  int exit_row = 1;
};

}  // namespace whygrad::graph
