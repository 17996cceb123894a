#pragma once

#include <vector>

#include "viz/graph/scene.hpp"

// Making, measuring and moving shapes.
namespace whygrad::graph {

Path polyline(const std::vector<Point>& corners, const Style& style);
Path polygon(const std::vector<Point>& corners, const Style& style);
Rectangle circle(Point centre, double radius, const Style& style);

Rect united(const Rect& first, const Rect& second);
Rect bounds_of(const Shape& shape);
Rect bounds_of(const std::vector<Shape>& shapes);

// An item of these shapes that stands for nothing.
Item decoration(std::vector<Shape> shapes);

void move_by(Item& item, Point offset);
// Adds the items of `part`, with its top left corner at `corner`, and grows the scene to hold them.
void paste(Scene& scene, const Scene& part, Point corner);

}  // namespace whygrad::graph
