#include <algorithm>

#include "viz/graph/charts/chart_key.hpp"
#include "viz/graph/charts/chart_parts.hpp"
#include "viz/graph/charts/step_axis.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {

StepChart history_chart(const analysis::Timeline& timeline, std::span<const std::uint32_t> sources,
                        std::optional<std::int64_t> step, ChartSize size) {
  using analysis::Measure;
  constexpr std::size_t most_columns = 60;
  constexpr double left = 8;
  if (timeline.periods.empty() || sources.empty())
    return {.scene = chart_notice("no gradient of it was asked for", size)};

  const double width = std::max(size.width - left - scale_gutter, 1.0);
  const StepAxis axis(timeline, {0, timeline.steps() - 1}, left, width, most_columns);
  const Series gradient = axis.series(Measure::gradient, sources);
  const Series update = axis.series(Measure::update, sources);
  const bool has_updates = update.has_number() || update.has(analysis::ReadingKind::non_finite);

  StepChart chart{.scene = {.width = size.width, .height = size.height, .title = "history", .step = step},
                  .columns = axis.columns()};
  std::vector<Item>& items = chart.scene.items;
  // What the key has to explain is known only once the lanes are drawn.
  for (int key_lines = 0, needed = 1; needed > key_lines;) {
    key_lines = needed;
    const double top = key_lines * ChartKey::line_height + 2;
    chart.plot = {left, top, width, std::max(size.height - top - StepAxis::height, 2.0)};
    const Rect& plot = chart.plot;
    const double upper = has_updates ? plot.height * 0.55 : plot.height;
    SeriesPainter painter;
    ChartKey key(size.width);
    painter.lane(gradient, {plot.x, plot.y, plot.width, upper - 1});
    key.add_line(gradient_key(timeline), series_ink(Measure::gradient));
    if (has_updates) {
      painter.shapes.emplace_back(polyline({{plot.x, plot.y + upper}, {size.width - 2, plot.y + upper}},
                                           {.stroke = Ink::border, .opacity = 0.4}));
      painter.lane(without_idle_updates(update, gradient),
                   {plot.x, plot.y + upper + 1, plot.width, plot.height - upper - 2});
      key.add_line("update / weights", series_ink(Measure::update));
    }
    key.add_signs(painter.unnamed);
    needed = key.lines();
    items = {key.placed_at(0), decoration(std::move(painter.shapes)), axis.ruler(plot.bottom(), step)};
  }

  chart.rows.push_back({.bounds = chart.plot});
  for (std::size_t index = 0; index < chart.columns.size(); ++index) {
    const ChartColumn& column = chart.columns[index];
    items.push_back({.kind = ItemKind::datum,
                     .bounds = {column.x, chart.plot.y, column.width, chart.plot.height},
                     .tooltip = reading_line(gradient.points[index].reading, Measure::gradient) + "\n" +
                                reading_line(update.points[index].reading, Measure::update) +
                                column_hint(column),
                     .query = column.query,
                     .step = column.step});
  }
  if (step && axis.holds(*step)) items.push_back(axis.cursor(*step, chart.plot));
  return chart;
}

}  // namespace whygrad::graph
