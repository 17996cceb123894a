#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/views/timeline.hpp"
#include "engine/trace/trace.hpp"
#include "viz/graph/scene.hpp"

// Charts fill the size given. With nothing to show, they say so in words. What can be pointed at is an Item
// of kind `datum`, with a tooltip and with the step, query and path that it leads to.
namespace whygrad::graph {

struct ChartSize {
  double width = 640;
  double height = 260;
};

// What the user has chosen to see of a timeline. Only `root` and `range` move anything.
struct TimelineChoice {
  std::string root;                     // ChartRow::opens or StepChart::above; empty for the whole model
  std::optional<trace::Range> range;    // zoomed in on these steps
  std::optional<std::int64_t> step;     // gets the cursor
  std::optional<std::string> selected;  // the path of a module or a source, whose row is marked

  bool operator==(const TimelineChoice&) const = default;
};

// One step, or neighbouring ones where there is no room for each.
struct ChartColumn {
  trace::Range steps;
  std::int64_t step = 0;  // where a click leads: a finding's first, else a full one, a kept one, the first
  trace::QueryId query = trace::QueryId::none;  // the first pass of that step, if it was kept
  double x = 0;
  double width = 0;
};

// The loss, a module, a source, or neighbouring ones where there is no room for each.
struct ChartRow {
  std::string label;
  std::string path;                // where a click leads; empty for the loss and for the whole model
  std::vector<std::string> paths;  // all that it stands for
  std::string opens;               // the `root` that shows its inside; empty if it has none
  Rect label_bounds;
  Rect bounds;  // its part of the plot
};

// A chart over the steps of a run. Its columns and rows tile the plot, so each point in it leads to a step.
struct StepChart {
  Scene scene;
  Rect plot;
  std::vector<ChartColumn> columns;
  std::vector<ChartRow> rows;
  std::optional<std::string> above;  // the `root` one level up; empty at the top
  Rect above_bounds;                 // the words that lead there

  const ChartColumn* column_at(double x) const;
  const ChartColumn* column_of(std::int64_t step) const;
  const ChartRow* row_at(double y) const;
  // The row that holds a module or a source, or else the first inside it.
  const ChartRow* row_of(std::string_view path) const;
};

// The loss, and each module's gradient norm and update size. It always fits its size: modules are opened as
// far as there is room, those with trouble first. Each cell is a datum without shapes, a row's label is a
// datum with a path and no step, and a finding's mark is an Item of kind `finding` with its step.
StepChart timeline_chart(const analysis::Timeline& timeline, const TimelineChoice& choice, ChartSize size);

// The range after zooming in (`factor` below 1) or out around a step. Empty for the whole run.
std::optional<trace::Range> zoomed(const analysis::Timeline& timeline, std::optional<trace::Range> range,
                                   std::int64_t around, double factor);

// The gradient norm and the update size of some sources together. Each of at most 60 columns is a datum.
StepChart history_chart(const analysis::Timeline& timeline, std::span<const std::uint32_t> sources,
                        std::optional<std::int64_t> step, ChartSize size = {270, 110});

// From the input to the target: the norm of each layer's weights' gradient at a step, and of what arrives at
// its output if the step was recorded in full. `pass` chooses among several queries of that step.
Scene depth_chart(const trace::Trace& trace, const analysis::Timeline& timeline, std::int64_t step,
                  trace::QueryId pass = trace::QueryId::none, ChartSize size = {});

// `ink` is Ink::data for a value and Ink::gradient for its gradient.
Scene histogram(const trace::Contents& contents, Ink ink, ChartSize size = {300, 120});

}  // namespace whygrad::graph
