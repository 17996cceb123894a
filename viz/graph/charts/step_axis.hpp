#pragma once

#include <vector>

#include "viz/graph/charts.hpp"
#include "viz/graph/charts/series.hpp"

namespace whygrad::graph {

// Divides a range of steps into columns of equal width. In a long run they hold more and more steps, as the
// spans of its history do, so that its first steps can be told apart.
class StepAxis {
 public:
  StepAxis(const analysis::Timeline& timeline, trace::Range steps, double left, double width,
           std::size_t most_columns);

  const std::vector<ChartColumn>& columns() const { return columns_; }
  bool is_log() const { return is_log_; }
  bool holds(std::int64_t step) const { return steps_.first <= step && step <= steps_.last; }
  // The middle of a step that it holds.
  double x_of(std::int64_t step) const;

  Series series(analysis::Measure measure, std::span<const std::uint32_t> sources) const;

  // Below `top`: a bar at the steps that were recorded in full, and then numbers, which leave room for
  // the cursor's.
  Item ruler(double top, std::optional<std::int64_t> cursor) const;
  // A line through the plot, and the step's number on the ruler below it.
  Item cursor(std::int64_t step, const Rect& plot) const;

  static constexpr double height = 19;

 private:
  std::vector<std::int64_t> column_starts(std::int64_t most) const;
  void choose_step(ChartColumn& column) const;
  std::vector<std::int64_t> ticks() const;
  double x_at(std::int64_t step, double part) const;

  const analysis::Timeline& timeline_;
  trace::Range steps_;
  double left_;
  double width_;
  bool is_log_;
  std::vector<ChartColumn> columns_;
};

// Null if none holds the step.
const ChartColumn* column_holding(const std::vector<ChartColumn>& columns, std::int64_t step);

// `gradient norm, steps 32 to 34: 0.1 to 0.4`
std::string reading_line(const analysis::Reading& reading, analysis::Measure measure);

// A cell's tooltip ends with this: where a click leads, if the column has several steps.
std::string column_hint(const ChartColumn& column);

}  // namespace whygrad::graph
