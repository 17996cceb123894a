#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/analysis/depth_profile.hpp"
#include "viz/graph/charts/chart_key.hpp"
#include "viz/graph/charts/chart_parts.hpp"
#include "viz/graph/charts/step_axis.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

using analysis::Measure;
using analysis::Reading;
using analysis::Stage;

constexpr std::size_t most_depth_columns = 400;
constexpr int longest_stage_label = 26;
constexpr double depth_axis_left = 48;

// One stage, or of very many the neighbours that share a column: their readings then span a range.
struct DepthColumn {
  const Stage* first = nullptr;
  const Stage* last = nullptr;
  std::optional<Reading> weights;
  std::optional<Reading> arriving;
};

class DepthChart {
 public:
  DepthChart(const std::vector<Stage>& stages, std::int64_t step, trace::QueryId pass, ChartSize size)
      : scene_{.width = size.width,
               .height = size.height,
               .title = "gradient norm by depth",
               .query = pass,
               .step = step},
        width_(std::max(size.width - depth_axis_left - 10, 1.0)) {
    const std::size_t each = (stages.size() + most_depth_columns - 1) / most_depth_columns;
    for (std::size_t index = 0; index < stages.size(); ++index) {
      if (index % each == 0) columns_.push_back({.first = &stages[index]});
      DepthColumn& column = columns_.back();
      column.last = &stages[index];
      include(column.weights, stages[index].weights);
      include(column.arriving, stages[index].arriving);
    }
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const DepthColumn& column = columns_[index];
      // Few columns stand apart, so that a range or a band is seen to be one stage's.
      const double width = std::min(column_width(), 96.0) - (column_width() > 30 ? 6 : 0);
      const double left = left_of(index) + (column_width() - width) / 2;
      if (column.weights) weights_.points.push_back({left, width, *column.weights});
      if (column.arriving) arriving_.points.push_back({left, width, *column.arriving});
    }
    choose_scale();
  }

  // `has_totals` is the Timeline's.
  Scene draw(bool has_totals) {
    weights_key_ = has_totals ? "of the weights' .grad" : "of the weights";
    // What the key has to explain is known only once the lines are drawn.
    for (int key_lines = 0, needed = 1; needed > key_lines;) {
      key_lines = needed;
      scene_.items.clear();
      needed = add_lines(key_lines * ChartKey::line_height + 8);
    }
    add_stage_names();
    for (std::size_t index = 0; index < columns_.size(); ++index) add_column(index);
    return std::move(scene_);
  }

 private:
  static void include(std::optional<Reading>& all, const std::optional<Reading>& one) {
    if (one) all = all ? over_both(*all, *one) : *one;
  }

  double column_width() const { return width_ / static_cast<double>(columns_.size()); }
  double left_of(std::size_t index) const {
    return depth_axis_left + column_width() * static_cast<double>(index);
  }

  // Whole powers of ten, and at least two of them.
  void choose_scale() {
    scale_.cover(weights_);
    scale_.cover(arriving_);
    if (scale_.is_empty()) return;
    lowest_ = static_cast<int>(std::floor(std::log10(scale_.low)));
    highest_ = static_cast<int>(std::ceil(std::log10(scale_.high)));
    if (highest_ - lowest_ < 2) --lowest_;
    if (highest_ - lowest_ < 2) ++highest_;
    lowest_ = std::clamp(lowest_, -323, 306);
    highest_ = std::clamp(highest_, lowest_ + 2, 308);
    scale_ = {.low = std::pow(10.0, lowest_), .high = std::pow(10.0, highest_)};
  }

  // Returns how many lines the key takes. Each series has bands of its own, those of the weights outermost.
  int add_lines(double top) {
    constexpr double pitch = band_height + 2;
    double bottom = scene_.height - 22;
    LinePlace of_weights;
    LinePlace of_arriving;
    for (const auto& [series, place] :
         {std::pair(&weights_, &of_weights), std::pair(&arriving_, &of_arriving)}) {
      place->upper_band = top;
      if (needs_upper_band(*series)) top += pitch;
      if (needs_lower_band(*series, scale_)) bottom -= pitch;
      place->lower_band = bottom + 2;
    }
    const Rect values{depth_axis_left, top + 4, width_, std::max(bottom - top - 10, 1.0)};
    of_weights.values = of_arriving.values = values;
    add_grid(values);

    SeriesPainter painter;
    painter.line(arriving_, scale_, of_arriving, Ink::data, true);
    painter.line(weights_, scale_, of_weights, Ink::gradient);
    name_bands(painter.shapes, weights_, of_weights, "weights");
    name_bands(painter.shapes, arriving_, of_arriving, "output");
    scene_.items.push_back(decoration(std::move(painter.shapes)));

    ChartKey key(scene_.width);
    key.add_words("gradient norm, " + analysis::steps_text(steps_read()));
    if (!weights_.points.empty()) key.add_line(weights_key_, Ink::gradient);
    if (!arriving_.points.empty()) key.add_line("at the output", Ink::data, true);
    key.add_signs(painter.unnamed);
    scene_.items.push_back(key.placed_at(2));
    return key.lines();
  }

  void name_bands(std::vector<Shape>& shapes, const Series& series, const LinePlace& place,
                  const char* word) const {
    const auto name = [&](double top) {
      shapes.emplace_back(
          lettered(word, {depth_axis_left - 3, top + band_height / 2}, {10, Ink::muted_text}, Align::right));
    };
    if (needs_upper_band(series)) name(place.upper_band);
    if (needs_lower_band(series, scale_)) name(place.lower_band);
  }

  // A step that was not kept has only the extremes of its span.
  trace::Range steps_read() const {
    trace::Range steps{scene_.step.value_or(0), scene_.step.value_or(0)};
    for (const SeriesPoint& point : weights_.points)
      steps = {std::min(steps.first, point.reading.steps.first),
               std::max(steps.last, point.reading.steps.last)};
    return steps;
  }

  void add_grid(const Rect& values) {
    if (scale_.is_empty()) return;
    const auto stride = static_cast<int>(label_stride(highest_ - lowest_, values.height, 20));
    std::vector<Shape> shapes;
    for (int exponent = highest_; exponent >= lowest_; exponent -= stride) {
      const double y = values.bottom() - values.height * (exponent - lowest_) / (highest_ - lowest_);
      shapes.emplace_back(
          polyline({{values.x, y}, {values.right(), y}}, {.stroke = Ink::border, .opacity = 0.45}));
      shapes.emplace_back(lettered(std::abs(exponent) < 3 ? fmt::format("{:g}", std::pow(10.0, exponent))
                                                          : fmt::format("1e{}", exponent),
                                   {values.x - 6, y}, axis_font, Align::right));
    }
    scene_.items.push_back(decoration(std::move(shapes)));
  }

  void add_stage_names() {
    double free_from = 2;
    const double y = scene_.height - 9;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const double x = left_of(index) + column_width() / 2;
      Text name = lettered(stage_label(columns_[index].first->name, longest_stage_label), {x, y}, axis_font,
                           Align::centre);
      name.origin.x = std::max(2.0, std::min(name.origin.x, scene_.width - 2 - name.width));
      if (name.origin.x < free_from) continue;
      free_from = name.origin.x + name.width + 10;
      scene_.items.push_back(
          decoration({polyline({{x, y - 12}, {x, y - 7}}, {.stroke = Ink::muted_text}), name}));
    }
  }

  void add_column(std::size_t index) {
    const DepthColumn& column = columns_[index];
    const Stage& stage = *column.first;
    std::string tooltip = column.last == column.first ? stage.name : stage.name + " to " + column.last->name;
    const char* own = stage.is_source ? "\n" : "\nits weights' ";
    if (column.weights) tooltip += own + reading_line(*column.weights, Measure::gradient);
    if (column.arriving) tooltip += "\nits output's " + reading_line(*column.arriving, Measure::gradient);
    scene_.items.push_back({.kind = ItemKind::datum,
                            .bounds = {left_of(index), ChartKey::line_height, column_width(),
                                       std::max(scene_.height - ChartKey::line_height, 1.0)},
                            .label = stage.name,
                            .tooltip = std::move(tooltip),
                            .path = stage.path,
                            .node = stage.node,
                            .value = stage.value,
                            .query = scene_.query,
                            .step = scene_.step});
  }

  Scene scene_;
  double width_;
  std::vector<DepthColumn> columns_;
  std::string weights_key_;
  Series weights_;
  Series arriving_;
  ValueScale scale_;
  int lowest_ = 0;  // powers of ten
  int highest_ = 0;
};

}  // namespace

Scene depth_chart(const trace::Trace& trace, const analysis::Timeline& timeline, std::int64_t step,
                  trace::QueryId pass, ChartSize size) {
  if (timeline.periods.empty()) return chart_notice("no gradient was asked for", size);
  const analysis::DepthProfile profile = analysis::depth_profile(trace, timeline, step, pass);
  if (profile.stages.empty()) return chart_notice("no gradient was measured in this query", size);
  return DepthChart(profile.stages, profile.step, profile.pass, size).draw(timeline.has_totals);
}

}  // namespace whygrad::graph
