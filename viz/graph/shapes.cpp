#include "viz/graph/shapes.hpp"

#include <algorithm>

namespace whygrad::graph {

Path polyline(const std::vector<Point>& corners, const Style& style) {
  Path path{.style = style};
  for (const Point& corner : corners) {
    if (!path.points.empty()) path.points.insert(path.points.end(), {Point(path.points.back()), corner});
    path.points.push_back(corner);
  }
  return path;
}

Path polygon(const std::vector<Point>& corners, const Style& style) {
  Path path = polyline(corners, style);
  path.closed = true;
  return path;
}

Rectangle circle(Point centre, double radius, const Style& style) {
  return {Rect{centre.x, centre.y, 0, 0}.grown(radius), radius, style};
}

Rect united(const Rect& first, const Rect& second) {
  const double left = std::min(first.x, second.x);
  const double top = std::min(first.y, second.y);
  return {left, top, std::max(first.right(), second.right()) - left,
          std::max(first.bottom(), second.bottom()) - top};
}

Rect bounds_of(const Shape& shape) {
  if (const auto* rectangle = std::get_if<Rectangle>(&shape)) return rectangle->rect;
  if (const auto* text = std::get_if<Text>(&shape)) {
    return {text->origin.x, text->origin.y - text->size * 0.85, text->width, text->size * 1.1};
  }
  const Path& path = std::get<Path>(shape);
  if (path.points.empty()) return {};
  Rect bounds{path.points[0].x, path.points[0].y};
  for (const Point& point : path.points) bounds = united(bounds, {point.x, point.y});
  return bounds.grown(path.style.width / 2);
}

Rect bounds_of(const std::vector<Shape>& shapes) {
  if (shapes.empty()) return {};
  Rect bounds = bounds_of(shapes[0]);
  for (const Shape& shape : shapes) bounds = united(bounds, bounds_of(shape));
  return bounds;
}

Item decoration(std::vector<Shape> shapes) {
  const Rect bounds = bounds_of(shapes);
  return {.bounds = bounds, .shapes = std::move(shapes)};
}

void move_by(Item& item, Point offset) {
  const auto shift = [offset](auto& place) {
    place.x += offset.x;
    place.y += offset.y;
  };
  shift(item.bounds);
  for (Shape& shape : item.shapes) {
    if (auto* rectangle = std::get_if<Rectangle>(&shape)) shift(rectangle->rect);
    if (auto* text = std::get_if<Text>(&shape)) shift(text->origin);
    if (auto* path = std::get_if<Path>(&shape))
      std::for_each(path->points.begin(), path->points.end(), shift);
  }
}

void paste(Scene& scene, const Scene& part, Point corner) {
  const std::size_t base = scene.items.size();
  for (Item item : part.items) {
    move_by(item, corner);
    item.from += base;
    item.to += base;
    scene.items.push_back(std::move(item));
  }
  scene.width = std::max(scene.width, corner.x + part.width);
  scene.height = std::max(scene.height, corner.y + part.height);
}

}  // namespace whygrad::graph
