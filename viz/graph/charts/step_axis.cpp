#include "viz/graph/charts/step_axis.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "viz/graph/charts/chart_parts.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

constexpr std::int64_t longest_linear_range = 1000;
constexpr double log_offset = 16;  // about as many first steps get a column each
constexpr double narrowest_column = 4;

std::string tick_text(std::int64_t step) {
  if (step >= 1'000'000 && step % 1'000'000 == 0) return fmt::format("{}M", step / 1'000'000);
  return step >= 1000 && step % 1000 == 0 ? fmt::format("{}k", step / 1000) : std::to_string(step);
}

Rect cursor_tag(std::int64_t step, double x, double ruler_top) {
  const double half = text_width(std::to_string(step), axis_font.size) / 2 + 4;
  return {std::max(x - half, 0.0), ruler_top + 6, 2 * half, 13};
}

}  // namespace

StepAxis::StepAxis(const analysis::Timeline& timeline, trace::Range steps, double left, double width,
                   std::size_t most_columns)
    : timeline_(timeline),
      steps_(steps),
      left_(left),
      width_(width),
      is_log_(steps.last - steps.first >= longest_linear_range && steps.last / 10 > steps.first) {
  const double most = std::clamp(width / narrowest_column, 1.0, static_cast<double>(most_columns));
  const std::vector<std::int64_t> starts = column_starts(static_cast<std::int64_t>(most));
  const double each = width / static_cast<double>(starts.size());
  for (std::size_t index = 0; index < starts.size(); ++index) {
    const std::int64_t last = index + 1 < starts.size() ? starts[index + 1] - 1 : steps.last;
    columns_.push_back(
        {.steps = {starts[index], last}, .x = left + each * static_cast<double>(index), .width = each});
    choose_step(columns_.back());
  }
}

std::vector<std::int64_t> StepAxis::column_starts(std::int64_t most) const {
  std::vector<std::int64_t> starts{steps_.first};
  const std::int64_t stride = (steps_.last - steps_.first) / most + 1;
  const double from = static_cast<double>(steps_.first) + log_offset;
  const double growth = (static_cast<double>(steps_.last) + 1 + log_offset) / from;
  for (std::int64_t index = 1; index < most; ++index) {
    const double share = static_cast<double>(index) / static_cast<double>(most);
    const std::int64_t start =
        is_log_ ? std::llround(from * std::pow(growth, share) - log_offset) : steps_.first + index * stride;
    if (start > starts.back() && start <= steps_.last) starts.push_back(start);
  }
  return starts;
}

void StepAxis::choose_step(ChartColumn& column) const {
  const auto interest = [&](const analysis::Period& period) {
    const bool has_onset =
        std::any_of(timeline_.onsets.begin(), timeline_.onsets.end(),
                    [&](const analysis::Onset& onset) { return onset.step == period.first; });
    return has_onset ? 3 : period.is_full ? 2 : period.queries.empty() ? 0 : 1;
  };
  const analysis::Period* best = &timeline_.period_at(column.steps.first);
  const analysis::Period* last = &timeline_.period_at(column.steps.last);
  for (const analysis::Period* period = best + 1; period <= last; ++period) {
    if (interest(*period) > interest(*best)) best = period;
  }
  column.step = std::max(best->first, column.steps.first);
  if (!best->queries.empty()) column.query = best->queries.front();
}

double StepAxis::x_at(std::int64_t step, double part) const {
  const ChartColumn& column = *column_holding(columns_, std::clamp(step, steps_.first, steps_.last));
  return column.x + column.width * (static_cast<double>(step - column.steps.first) + part) /
                        static_cast<double>(column.steps.last - column.steps.first + 1);
}

double StepAxis::x_of(std::int64_t step) const { return x_at(step, 0.5); }

Series StepAxis::series(analysis::Measure measure, std::span<const std::uint32_t> sources) const {
  Series made{.measure = measure};
  for (const ChartColumn& column : columns_)
    made.points.push_back({column.x, column.width, timeline_.reading(measure, sources, column.steps)});
  return made;
}

// The more important come first, as those that would overlap are left out.
std::vector<std::int64_t> StepAxis::ticks() const {
  std::vector<std::int64_t> steps;
  if (is_log_) {
    steps.push_back(steps_.first);
    for (const std::int64_t digit : {1, 3}) {
      for (std::int64_t power = 10; power <= steps_.last / digit; power *= 10) {
        steps.push_back(digit * power);
        if (power > steps_.last / 10) break;
      }
    }
    steps.push_back(steps_.last);
    return steps;
  }
  const double label = text_width(std::to_string(steps_.last), axis_font.size) + 30;
  const double least = static_cast<double>(steps_.last - steps_.first + 1) * label / std::max(width_, label);
  const double power = std::pow(10.0, std::floor(std::log10(std::max(least, 1.0))));
  const auto stride = static_cast<std::int64_t>(power * (least <= power       ? 1
                                                         : least <= 2 * power ? 2
                                                         : least <= 5 * power ? 5
                                                                              : 10));
  for (std::int64_t count = steps_.first / stride; count <= steps_.last / stride; ++count)
    steps.push_back(count * stride);
  steps.push_back(steps_.first);
  return steps;
}

Item StepAxis::ruler(double top, std::optional<std::int64_t> cursor) const {
  std::vector<Shape> shapes{polyline({{left_, top}, {left_ + width_, top}}, {.stroke = Ink::border})};
  std::vector<trace::Range> full;
  for (const analysis::Period& period : timeline_.periods) {
    if (period.is_full && holds(period.first)) full.push_back({period.first, period.last});
  }
  for (const trace::Range& steps : trace::joined(std::move(full))) {
    const double left = x_at(steps.first, 0);
    shapes.emplace_back(
        Rectangle{{left, top + 1, std::max(x_at(steps.last, 1) - left, 2.0), 4}, 0, {.fill = Ink::source}});
  }
  std::vector<Rect> taken;
  if (cursor && holds(*cursor)) taken.push_back(cursor_tag(*cursor, x_of(*cursor), top));
  for (const std::int64_t step : ticks()) {
    if (!holds(step)) continue;
    const Text number = lettered(tick_text(step), {x_of(step), top + 13}, axis_font, Align::centre);
    const Rect room = bounds_of(number).grown(5);
    if (std::any_of(taken.begin(), taken.end(), [&](const Rect& other) { return other.overlaps(room); }))
      continue;
    taken.push_back(room);
    shapes.emplace_back(
        polyline({{x_of(step), top + 5}, {x_of(step), top + 7}}, {.stroke = Ink::muted_text}));
    shapes.emplace_back(number);
  }
  return decoration(std::move(shapes));
}

Item StepAxis::cursor(std::int64_t step, const Rect& plot) const {
  const double x = x_of(step);
  const Rect tag = cursor_tag(step, x, plot.bottom());
  // A lone column needs no line, which would hide its dots.
  const std::vector<Point> ends{{x, columns_.size() > 1 ? plot.y : plot.bottom()}, {x, tag.y}};
  Item item = decoration(
      {polyline(ends, {.stroke = Ink::background, .width = 3.5, .opacity = 0.8}),
       polyline(ends, {.stroke = Ink::selection, .width = 1.5}), Rectangle{tag, 3, {.fill = Ink::selection}},
       lettered(std::to_string(step), tag.centre(), {axis_font.size, Ink::on_accent, true}, Align::centre)});
  item.label = "cursor";
  item.step = step;
  return item;
}

const ChartColumn* column_holding(const std::vector<ChartColumn>& columns, std::int64_t step) {
  const auto found = std::partition_point(
      columns.begin(), columns.end(), [&](const ChartColumn& column) { return column.steps.last < step; });
  return found != columns.end() && found->steps.first <= step ? &*found : nullptr;
}

std::string reading_line(const analysis::Reading& reading, analysis::Measure measure) {
  using analysis::Measure;
  std::string line =
      fmt::format("{}, {}: {}",
                  measure == Measure::loss       ? "loss"
                  : measure == Measure::gradient ? "gradient norm"
                                                 : "update / weights",
                  analysis::steps_text(reading.steps), analysis::reading_text(reading, measure));
  if (reading.peak && reading.low < reading.high && reading.steps.first < reading.steps.last)
    line += fmt::format(", highest at step {}", *reading.peak);
  return line;
}

std::string column_hint(const ChartColumn& column) {
  return column.steps.first < column.steps.last ? fmt::format("\nleads to step {}", column.step) : "";
}

}  // namespace whygrad::graph
