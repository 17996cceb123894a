#include "viz/report/comparison/loss_chart.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/trace/text.hpp"
#include "viz/graph/charts/chart_parts.hpp"
#include "viz/graph/charts/series.hpp"
#include "viz/graph/places.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::report {
namespace {

using analysis::Reading;
using analysis::ReadingKind;
using graph::Align;
using graph::Ink;
using graph::lettered;
using graph::Point;

// OLD is wider and lies underneath, so it shows where the two agree.
graph::Style run_stroke(compare::Side side) {
  return side == compare::Side::old_run ? graph::Style{.stroke = Ink::faint_text, .width = 4}
                                        : graph::Style{.stroke = Ink::gradient, .width = 1.5};
}

graph::Style band_style(compare::Side side) {
  return side == compare::Side::old_run ? graph::Style{.fill = Ink::faint_text, .opacity = 0.5}
                                        : graph::Style{.stroke = Ink::gradient, .width = 1.5};
}

// At most one reading for each `least` steps.
std::vector<Reading> thinned(const std::vector<Reading>& readings, std::int64_t least) {
  std::vector<Reading> kept;
  for (const Reading& reading : readings) {
    if (least > 1 && !kept.empty() && kept.back().steps.first / least == reading.steps.last / least) {
      kept.back() = analysis::over_both(kept.back(), reading);
    } else {
      kept.push_back(reading);
    }
  }
  return kept;
}

class LossChart {
 public:
  LossChart(const compare::Losses& losses, graph::ChartSize size)
      : losses_(losses), scene_{.width = size.width, .height = size.height} {
    graph::Series both{.measure = analysis::Measure::loss};
    for (const compare::Side side : compare::sides) {
      for (const Reading& reading : losses.readings[side]) {
        steps_ = std::max(steps_, reading.steps.last + 1);
        both.points.push_back({.reading = reading});
      }
    }
    scale_ = graph::scale_for(both);
    has_non_finite_ = both.has(ReadingKind::non_finite);
    const double top = has_non_finite_ ? 50 : 30;
    plot_ = {68, top, std::max(1.0, size.width - 80), std::max(1.0, size.height - top - 26)};
  }

  graph::Scene draw(const std::string& title, const std::optional<compare::StepParting>& parting) {
    scene_.title = title + (scale_.is_log ? ", log scale" : "");
    add_axes();
    if (parting && parting->steps.first < steps_) add_parting(parting->steps);
    for (const compare::Side side : compare::sides) add_run(side);
    add_key();
    return std::move(scene_);
  }

 private:
  double x_of(double step) const {
    return plot_.x + plot_.width * (step + 0.5) / static_cast<double>(steps_);
  }
  double x_of(std::int64_t step) const { return x_of(static_cast<double>(step)); }

  double y_of(double loss) const { return plot_.bottom() - plot_.height * scale_.share(loss); }

  double non_finite_y(compare::Side side) const {
    return plot_.y - (side == compare::Side::old_run ? 21 : 13);
  }

  void add(std::vector<graph::Shape> shapes) { scene_.items.push_back(graph::decoration(std::move(shapes))); }

  void add_level(const std::string& label, double y) {
    add({graph::polyline({{plot_.x, y}, {plot_.right(), y}}, {.stroke = Ink::border, .opacity = 0.6}),
         lettered(label, {plot_.x - 6, y}, graph::axis_font, Align::right)});
  }

  void add_axes() {
    if (!scale_.is_empty()) add_level(trace::number_text(scale_.high), y_of(scale_.high));
    if (scale_.low < scale_.high) add_level(trace::number_text(scale_.low), y_of(scale_.low));
    if (has_non_finite_)
      add({lettered("NaN, inf", {plot_.x - 6, plot_.y - 17}, {graph::axis_font.size, Ink::non_finite},
                    Align::right)});
    const double y = plot_.bottom() + 15;
    add({lettered("step", {plot_.x - 16, y}, graph::axis_font, Align::right)});
    std::int64_t stride = 1;
    for (int round = 0; x_of(stride) - x_of(0.0) < 64 && stride < steps_; ++round)
      stride = round % 3 == 1 ? stride / 2 * 5 : stride * 2;  // 1, 2, 5, 10
    for (std::int64_t step = 0; step < steps_; step += stride) {
      const graph::Text label =
          lettered(std::to_string(step), {x_of(step), y}, graph::axis_font, Align::centre);
      if (label.origin.x + label.width <= scene_.width) add({label});
    }
  }

  void add_parting(trace::Range steps) {
    const double x = x_of(steps.first);
    add({graph::polyline({{x, plot_.y - 4}, {x, plot_.bottom() + 6}}, {.stroke = Ink::note, .dash = 3})});
    shows_parting_ = true;
  }

  void add_run(compare::Side side) {
    constexpr double least_column = 3;
    const graph::Style stroke = run_stroke(side);
    const auto least = static_cast<std::int64_t>(least_column * static_cast<double>(steps_) / plot_.width);
    std::optional<std::pair<std::int64_t, Point>> previous;
    for (const Reading& reading : thinned(losses_.readings[side], least)) {
      graph::Item item{
          .kind = graph::ItemKind::datum, .label = std::string(side_name(side)), .step = reading.steps.first};
      item.tooltip = fmt::format("{}, {}: {}", item.label, analysis::steps_text(reading.steps),
                                 analysis::reading_text(reading, analysis::Measure::loss));
      const bool is_one_step = reading.steps.first == reading.steps.last;
      const double margin = is_one_step ? 0 : 0.5;
      const double left = x_of(static_cast<double>(reading.steps.first) - margin);
      const double right = x_of(static_cast<double>(reading.steps.last) + margin);
      if (reading.has(ReadingKind::non_finite)) {
        item.shapes.emplace_back(graph::Rectangle{
            {left - 2, non_finite_y(side) - 3, right - left + 4, 6}, 1, {.fill = stroke.stroke}});
      }
      if (reading.has_number() && is_one_step && reading.low == reading.high) {
        const Point point{left, y_of(reading.low)};
        if (previous && previous->first + 1 == reading.steps.first)
          add({graph::polyline({previous->second, point}, stroke)});
        item.shapes.emplace_back(
            graph::circle(point, stroke.width / 2 + (steps_ < 20 ? 2 : 1), {.fill = stroke.stroke}));
        previous = {reading.steps.first, point};
      } else if (reading.has_number()) {
        const graph::Rect band{left, y_of(reading.high), right - left,
                               y_of(reading.low) - y_of(reading.high)};
        item.shapes.emplace_back(graph::Rectangle{band.grown(0.5), 0, band_style(side)});
        has_bands_ = true;
      }
      if (item.shapes.empty()) continue;
      item.bounds = graph::bounds_of(item.shapes).grown(is_one_step ? 4 : 0);
      scene_.items.push_back(std::move(item));
    }
  }

  void add_key() {
    constexpr double y = 11;
    double x = scene_.width - 8;
    const auto add_entry = [&](std::string_view words, const graph::Style& style) {
      const graph::Text text = lettered(std::string(words), {x, y}, graph::axis_font, Align::right);
      add({text, graph::polyline({{text.origin.x - 18, y}, {text.origin.x - 6, y}}, style)});
      x = text.origin.x - 28;
    };
    if (shows_parting_) add_entry("they part", {.stroke = Ink::note, .dash = 3});
    for (const compare::Side side : {compare::Side::new_run, compare::Side::old_run})
      add_entry(side_name(side), run_stroke(side));
    constexpr graph::Font font{11, Ink::text, true};
    const graph::Text title = lettered(
        graph::clipped(scene_.title, std::max(4, graph::columns_within(x - 8, font.size))), {8, y}, font);
    add({title});
    const graph::Text hint =
        lettered("a box is the range of several steps", {title.width + 20, y}, graph::axis_font);
    if (has_bands_ && hint.origin.x + hint.width < x) add({hint});
  }

  const compare::Losses& losses_;
  graph::Scene scene_;
  graph::Rect plot_;
  std::int64_t steps_ = 1;
  graph::ValueScale scale_;
  bool has_non_finite_ = false;
  bool has_bands_ = false;
  bool shows_parting_ = false;
};

}  // namespace

graph::Scene loss_chart(const compare::Comparison& comparison, std::size_t line, graph::ChartSize size) {
  if (line >= comparison.losses.size())
    return graph::chart_notice("the runs have no scalar loss in common", size);
  const compare::Losses& losses = comparison.losses[line];
  const compare::Place& place = losses.lines.after;
  const trace::Trace& trace = *comparison.process(compare::Side::new_run, place).trace;
  const std::string title =
      comparison.losses.size() > 1 ? graph::with_place("loss", ", ", trace, place.location) : "loss";
  return LossChart(losses, size).draw(title, comparison.step);
}

}  // namespace whygrad::report
