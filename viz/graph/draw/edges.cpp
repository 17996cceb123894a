#include "viz/graph/draw/edges.hpp"

#include <algorithm>
#include <cmath>

#include "viz/graph/lettering.hpp"
#include "viz/graph/marks.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

constexpr double arrow_length = 7;
constexpr double label_size = 10.5;
constexpr double label_offset = 8;

bool is_straight(Point from, Point to) { return std::abs(from.x - to.x) < 0.01; }

Point along_bend(Point from, Point to, double share) {
  const double across = share * share * (3 - 2 * share);
  const double down = share * (1.5 - 1.5 * share + share * share);
  return {from.x + (to.x - from.x) * across, from.y + (to.y - from.y) * down};
}

// Ends `length` early, and leaves out the points in the middle of straight runs.
Route trimmed(const Route& route, double length) {
  const Point end{route.back().x, route.back().y - length};
  Route points{route.front()};
  const auto add = [&](Point point) {
    const bool continues = points.size() > 1 && is_straight(points.end()[-2], points.back()) &&
                           is_straight(points.back(), point);
    if (continues) points.pop_back();
    points.push_back(point);
  };
  for (std::size_t index = 1; index + 1 < route.size() && route[index].y < end.y; ++index) add(route[index]);
  add(end);
  return points;
}

Path curve_through(const Route& route, const Style& style) {
  Path path{.points = {route.front()}, .style = style};
  for (std::size_t index = 1; index < route.size(); ++index) {
    const Point from = route[index - 1];
    const Point to = route[index];
    const double middle = (from.y + to.y) / 2;
    path.points.insert(path.points.end(), {{from.x, middle}, {to.x, middle}, to});
  }
  return path;
}

// On the last stretch of a route, but no further than `reach` from its end.
Point near_end(const Route& line, double reach) {
  const Point from = line.end()[-2];
  const Point to = line.back();
  if (is_straight(from, to)) return {to.x, to.y - std::min(reach, (to.y - from.y) / 2)};
  return along_bend(from, to, 0.5);
}

}  // namespace

std::vector<Shape> edge_shapes(const Route& route, const Stroke& stroke) {
  const Route line = trimmed(route, arrow_length);
  const Point tip = route.back();
  const bool dashed = stroke.meaning == Convention::data || stroke.meaning == Convention::cut;
  const double dash = dashed ? 4 : stroke.meaning == Convention::shape ? 1.8 : 0;
  const double wing = 2.8 + stroke.width / 2;

  std::vector<Shape> shapes;
  if (stroke.halo != Ink::none)
    shapes.emplace_back(curve_through(line, {.stroke = stroke.halo, .width = 9, .opacity = 0.13}));
  shapes.emplace_back(curve_through(line, {.stroke = stroke.ink, .width = stroke.width, .dash = dash}));
  shapes.emplace_back(
      polygon({{tip.x - wing, tip.y - arrow_length}, {tip.x + wing, tip.y - arrow_length}, tip},
              {.fill = stroke.ink}));
  if (stroke.meaning == Convention::cut) add_cut_sign(shapes, near_end(line, 18), stroke.ink);
  return shapes;
}

LabelPlacer::LabelPlacer(const std::vector<Route>& routes, std::vector<Rect> obstacles)
    : obstacles_(std::move(obstacles)) {
  for (const Route& route : routes) {
    const Route line = trimmed(route, arrow_length);
    tails_.push_back(route.front());
    obstacles_.push_back(Rect{route.back().x, route.back().y - arrow_length / 2}.grown(4));
    for (std::size_t index = 1; index < line.size(); ++index) {
      const Point from = line[index - 1];
      const Point to = line[index];
      if (is_straight(from, to)) {
        obstacles_.push_back({from.x - 1, from.y, 2, to.y - from.y});
        continue;
      }
      const int steps = 4 + static_cast<int>(std::hypot(to.x - from.x, to.y - from.y) / 5);
      for (int step = 0; step <= steps; ++step)
        inked_.push_back(along_bend(from, to, static_cast<double>(step) / steps));
    }
  }
  std::sort(inked_.begin(), inked_.end(), [](Point a, Point b) { return a.y < b.y; });
}

bool LabelPlacer::is_free(const Rect& room) const {
  auto point =
      std::partition_point(inked_.begin(), inked_.end(), [&](Point inked) { return inked.y < room.y; });
  for (; point != inked_.end() && point->y <= room.bottom(); ++point) {
    if (point->x >= room.x && point->x <= room.right()) return false;
  }
  return std::none_of(obstacles_.begin(), obstacles_.end(),
                      [&](const Rect& obstacle) { return obstacle.overlaps(room); });
}

std::optional<Text> LabelPlacer::place(const Route& route, const std::string& label, Ink ink) {
  // From the head upwards, since edges share their tails.
  const Route line = trimmed(route, 0);
  std::vector<Point> anchors;
  for (std::size_t index = line.size() - 1; index > 0 && anchors.size() < 16; --index) {
    const Point from = line[index - 1];
    const Point to = line[index];
    if (is_straight(from, to)) {
      for (double y = to.y - 14; y > from.y + 6 && y > to.y - 60; y -= 10) anchors.push_back({to.x, y});
    } else {
      anchors.insert(anchors.end(),
                     {{to.x, to.y - 9}, along_bend(from, to, 0.65), along_bend(from, to, 0.5)});
      if (std::count(tails_.begin(), tails_.end(), route.front()) == 1)
        anchors.push_back({from.x, from.y + 9});
    }
  }
  for (const Point& anchor : anchors) {
    for (const Align align : {Align::left, Align::right}) {
      const double x = anchor.x + (align == Align::left ? label_offset : -label_offset);
      const Text text = lettered(label, {x, anchor.y}, {label_size, ink}, align);
      const Rect room = bounds_of(text).grown(1.5);
      if (!is_free(room)) continue;
      obstacles_.push_back(room);
      return text;
    }
  }
  return std::nullopt;
}

}  // namespace whygrad::graph
