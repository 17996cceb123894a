#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/analysis/depth_profile.hpp"
#include "viz/graph/charts/chart_parts.hpp"
#include "viz/graph/phrases.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

using analysis::Stage;

constexpr std::size_t max_points = 400;
constexpr double off_scale_band = 20;  // below the axis for zero, above it for NaN
constexpr int longest_stage_label = 20;

class DepthChart {
 public:
  DepthChart(const trace::Trace& trace, trace::QueryId query, ChartSize size)
      : trace_(trace),
        scene_{.width = size.width, .height = size.height, .title = "gradient norm by depth", .query = query},
        stages_(evenly_thinned(analysis::depth_profile(trace, query), max_points)) {
    std::erase_if(stages_, [](const Stage& stage) { return !stage.gradient.measured(); });
  }

  Scene draw() {
    if (stages_.empty())
      return chart_notice("no gradient was measured in this query", {scene_.width, scene_.height});
    choose_axes();
    add_grid();
    add_stage_names();
    add_line();
    for (std::size_t index = 0; index < stages_.size(); ++index) add_point(index);
    return std::move(scene_);
  }

 private:
  static bool on_scale(const Stage& stage) {
    return stage.gradient.norm > 0 && std::isfinite(stage.gradient.norm) && !stage.gradient.non_finite();
  }

  void choose_axes() {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const Stage& stage : stages_) {
      if (on_scale(stage)) {
        low = std::min(low, std::log10(stage.gradient.norm));
        high = std::max(high, std::log10(stage.gradient.norm));
      } else {
        (stage.gradient.norm == 0 && !stage.gradient.non_finite() ? has_zero_ : has_non_finite_) = true;
      }
    }
    if (low > high) low = high = 0;
    lowest_ = static_cast<int>(std::floor(low));
    highest_ = static_cast<int>(std::ceil(high));
    if (highest_ - lowest_ < 2) --lowest_;
    if (highest_ - lowest_ < 2) ++highest_;
    const double top = 14 + (has_non_finite_ ? off_scale_band : 0);
    plot_ = {56, top, std::max(scene_.width - 72, 1.0),
             std::max(scene_.height - top - 34 - (has_zero_ ? off_scale_band : 0), 1.0)};
  }

  double x_of(std::size_t index) const { return plot_.x + plot_.width * (index + 0.5) / stages_.size(); }
  double y_of(double exponent) const {
    return plot_.bottom() - plot_.height * (exponent - lowest_) / (highest_ - lowest_);
  }

  Point place_of(std::size_t index) const {
    const trace::Stats& gradient = stages_[index].gradient;
    if (on_scale(stages_[index])) return {x_of(index), y_of(std::log10(gradient.norm))};
    return {x_of(index), gradient.norm == 0 && !gradient.non_finite() ? plot_.bottom() + off_scale_band
                                                                      : plot_.y - off_scale_band};
  }

  void add_grid_line(double y, std::string label, double dash) {
    scene_.items.push_back(decoration(
        {polyline({{plot_.x, y}, {plot_.right(), y}}, {.stroke = Ink::border, .dash = dash, .opacity = 0.45}),
         lettered(std::move(label), {plot_.x - 8, y}, axis_font, Align::right)}));
  }

  void add_grid() {
    const auto stride = static_cast<int>(label_stride(highest_ - lowest_, plot_.height, 26));
    for (int exponent = lowest_; exponent <= highest_; ++exponent) {
      if (exponent % stride != 0) continue;
      add_grid_line(y_of(exponent),
                    std::abs(exponent) < 3 ? fmt::format("{:g}", std::pow(10.0, exponent))
                                           : fmt::format("1e{}", exponent),
                    0);
    }
    if (has_zero_) add_grid_line(plot_.bottom() + off_scale_band, "zero", 3);
    if (has_non_finite_) add_grid_line(plot_.y - off_scale_band, "NaN/inf", 3);
  }

  void add_stage_names() {
    double free_from = 4;
    for (std::size_t index = 0; index < stages_.size(); ++index) {
      const double y = scene_.height - 16;
      const Text name = lettered(stage_label(stages_[index].name, longest_stage_label), {x_of(index), y},
                                 axis_font, Align::centre);
      if (name.origin.x < free_from || name.origin.x + name.width > scene_.width - 2) continue;
      free_from = name.origin.x + name.width + 14;
      scene_.items.push_back(decoration(
          {polyline({{x_of(index), y - 12}, {x_of(index), y - 8}}, {.stroke = Ink::border}), name}));
    }
  }

  void add_line() {
    std::vector<Point> points;
    for (std::size_t index = 0; index < stages_.size(); ++index) points.push_back(place_of(index));
    if (points.size() > 1)
      scene_.items.push_back(
          decoration({polyline(points, {.stroke = Ink::gradient, .width = 1.6, .opacity = 0.7})}));
  }

  void add_point(std::size_t index) {
    const Stage& stage = stages_[index];
    const Point place = place_of(index);
    const double spacing = plot_.width / stages_.size();
    const Ink ink = on_scale(stage) ? Ink::gradient : place.y < plot_.y ? Ink::non_finite : Ink::warning;
    scene_.items.push_back(
        {.kind = ItemKind::datum,
         .bounds = {place.x - std::min(spacing, 16.0) / 2, place.y - 8, std::min(spacing, 16.0), 16},
         .shapes = {circle(place, std::clamp(spacing / 2.5, 1.2, 3.5), {.fill = ink})},
         .label = stage.name,
         .tooltip = stage.name + "\n" + gradient_text(stage.gradient),
         .node = producer_of(trace_, stage.value),
         .value = stage.value,
         .query = scene_.query});
  }

  const trace::Trace& trace_;
  Scene scene_;
  std::vector<Stage> stages_;
  Rect plot_;
  int lowest_ = 0;  // powers of ten
  int highest_ = 0;
  bool has_zero_ = false;
  bool has_non_finite_ = false;
};

}  // namespace

Scene depth_chart(const trace::Trace& trace, trace::QueryId query, ChartSize size) {
  if (!trace.queries.contains(query)) return chart_notice("no gradient was asked for", size);
  return DepthChart(trace, query, size).draw();
}

}  // namespace whygrad::graph
