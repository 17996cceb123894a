#include <algorithm>
#include <cmath>

#include "viz/graph/charts/step_axis.hpp"

// Finding one's way in a finished chart over steps.
namespace whygrad::graph {

const ChartColumn* StepChart::column_at(double x) const {
  if (columns.empty() || x < plot.x || x > plot.right()) return nullptr;
  return &*std::partition_point(columns.begin(), columns.end() - 1,
                                [&](const ChartColumn& column) { return column.x + column.width <= x; });
}

const ChartColumn* StepChart::column_of(std::int64_t step) const { return column_holding(columns, step); }

const ChartRow* StepChart::row_at(double y) const {
  const auto found = std::find_if(rows.begin(), rows.end(), [&](const ChartRow& row) {
    return row.bounds.y <= y && y <= row.bounds.bottom();
  });
  return found == rows.end() ? nullptr : &*found;
}

const ChartRow* StepChart::row_of(std::string_view path) const {
  const ChartRow* inside = nullptr;
  for (const ChartRow& row : rows) {
    for (const std::string& own : row.paths) {
      if (analysis::is_within(path, own)) return &row;
      if (inside == nullptr && !path.empty() && analysis::is_within(own, path)) inside = &row;
    }
  }
  return inside;
}

std::optional<trace::Range> zoomed(const analysis::Timeline& timeline, std::optional<trace::Range> range,
                                   std::int64_t around, double factor) {
  constexpr double fewest_steps = 8;
  const std::int64_t steps = timeline.steps();
  const trace::Range old = range.value_or(trace::Range{0, steps - 1});
  const auto old_count = static_cast<double>(old.last - old.first + 1);
  const double wanted = std::max(fewest_steps, std::round(old_count * factor));
  if (!(wanted < static_cast<double>(steps)) || old_count < 1) return std::nullopt;
  const auto count = static_cast<std::int64_t>(wanted);
  const std::int64_t fixed = std::clamp(around, old.first, old.last);
  const auto before =
      static_cast<std::int64_t>((static_cast<double>(fixed - old.first) + 0.5) / old_count * wanted);
  const std::int64_t first = std::clamp<std::int64_t>(fixed - before, 0, steps - count);
  return trace::Range{first, first + count - 1};
}

}  // namespace whygrad::graph
