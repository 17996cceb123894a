#include "viz/graph/charts/onset_lane.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "viz/graph/charts/chart_parts.hpp"
#include "viz/graph/marks.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

using analysis::Onset;

constexpr double onset_spacing = 15;

// Marks that would overlap stand side by side.
std::vector<double> onset_places(const std::vector<const Onset*>& onsets, const StepAxis& axis, double left,
                                 double right) {
  const double spacing = std::clamp((right - left) / static_cast<double>(onsets.size()), 0.0, onset_spacing);
  std::vector<double> places;
  places.reserve(onsets.size());
  for (const Onset* onset : onsets)
    places.push_back(std::max(axis.x_of(onset->step), places.empty() ? 0 : places.back() + spacing));
  double limit = right;
  for (auto place = places.rbegin(); place != places.rend(); ++place) {
    *place = std::min(*place, limit);
    limit = *place - spacing;
  }
  return places;
}

Item onset_mark(const analysis::Timeline& timeline, const Onset& onset, double x, double free_from,
                double free_until) {
  const Ink ink = severity_ink(onset.severity);
  const Point centre{x, onset_lane / 2};
  std::vector<Shape> shapes;
  add_mark(shapes, onset.rule, centre, ink);
  Rect bounds{x - onset_spacing / 2, 0, onset_spacing, onset_lane};
  Text rule = lettered(onset.rule, {x + 10, centre.y}, {axis_font.size, ink});
  if (rule.origin.x + rule.width > free_until) rule.origin.x = x - 10 - rule.width;
  if (rule.origin.x >= free_from) {
    bounds = united(bounds, bounds_of(rule));
    shapes.emplace_back(std::move(rule));
  }
  const std::vector<trace::QueryId>& queries = timeline.period_at(onset.step).queries;
  return {.kind = ItemKind::finding,
          .bounds = bounds,
          .shapes = std::move(shapes),
          .label = onset.rule,
          .tooltip = fmt::format("{}[{}], from step {}\n{}", to_string(onset.severity), onset.rule,
                                 onset.step, onset.message),
          .query = queries.empty() ? trace::QueryId::none : queries.front(),
          .step = onset.step,
          .finding = onset.finding};
}

}  // namespace

std::vector<Item> onset_items(const analysis::Timeline& timeline, const StepAxis& axis, const Rect& plot,
                              double left, double right) {
  std::vector<const Onset*> shown;
  for (const Onset& onset : timeline.onsets) {
    if (axis.holds(onset.step)) shown.push_back(&onset);
  }
  if (shown.empty()) return {};
  const std::vector<double> places = onset_places(shown, axis, plot.x, right - onset_spacing / 2);

  std::vector<Item> items;
  std::vector<Shape> lines;
  for (std::size_t index = 0; index < shown.size(); ++index) {
    const Onset& onset = *shown[index];
    const double x = axis.x_of(onset.step);
    if (index == 0 || shown[index - 1]->step != onset.step) {
      lines.emplace_back(polyline({{places[index], onset_lane - 2}, {x, onset_lane + 2}, {x, plot.bottom()}},
                                  {.stroke = severity_ink(onset.severity), .dash = 3}));
    }
    const double free_from = items.empty() ? left : items.back().bounds.right() + 4;
    const double free_until = index + 1 < shown.size() ? places[index + 1] - 10 : right - 2;
    items.push_back(onset_mark(timeline, onset, places[index], free_from, free_until));
  }
  items.push_back(decoration(std::move(lines)));
  return items;
}

}  // namespace whygrad::graph
