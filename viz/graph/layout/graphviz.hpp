#pragma once

#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

namespace whygrad::graph {

struct Slot {
  int row = 0;
  double width = 0;
};

// An edge to the next row. Its ends are measured from the left sides of its slots.
struct Hop {
  std::size_t from = 0;
  std::size_t to = 0;
  double from_x = 0;
  double to_x = 0;
  int weight = 1;      // how much it matters that it be straight
  bool solid = false;  // joins the parts of one tall block, so nothing should cross it
};

// Has `dot` order the slots of each row and place them across, and remembers its answers. It is given no
// text and no long edges, so it is quick and its answers depend on no font.
class RowPlacer {
 public:
  // The left side of each slot; the least is 0. Slots of a row never overlap.
  std::vector<double> place(const std::vector<Slot>& slots, const std::vector<Hop>& hops);

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, std::vector<double>> answers_;
};

}  // namespace whygrad::graph
