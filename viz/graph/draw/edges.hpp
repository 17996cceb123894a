#pragma once

#include <optional>
#include <string>
#include <vector>

#include "viz/graph/layout/level.hpp"

// How edges look, and where their labels go.
namespace whygrad::graph {

struct Stroke {
  Convention meaning = Convention::data;
  Ink ink = Ink::data;
  double width = 1.1;
  Ink halo = Ink::none;  // on the path of the finding in focus
};

// The line and its arrowhead, and the cross of a cut.
std::vector<Shape> edge_shapes(const Route& route, const Stroke& stroke);

// Finds room for labels beside their edges, clear of every edge, card and other label.
class LabelPlacer {
 public:
  LabelPlacer(const std::vector<Route>& routes, std::vector<Rect> obstacles);

  // Empty if there is no room; the tooltip still tells.
  std::optional<Text> place(const Route& route, const std::string& label, Ink ink);

 private:
  bool is_free(const Rect& room) const;

  std::vector<Point> tails_;
  std::vector<Point> inked_;  // points along the bends, by y
  std::vector<Rect> obstacles_;
};

}  // namespace whygrad::graph
