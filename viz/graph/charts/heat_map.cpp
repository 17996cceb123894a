#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "engine/analysis/depth_profile.hpp"
#include "viz/graph/charts/chart_parts.hpp"
#include "viz/graph/phrases.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

using trace::QueryId;

constexpr std::size_t max_heat_columns = 60;
constexpr std::size_t max_heat_rows = 40;
constexpr int longest_row_label = 22;

// Layers of one name are told apart by their order.
using RowKey = std::pair<std::string, int>;

class HeatMap {
 public:
  HeatMap(const trace::Trace& trace, QueryId query, ChartSize size)
      : trace_(trace),
        scene_{.width = size.width, .height = size.height, .title = "gradient norm by step", .query = query},
        steps_(evenly_thinned(training_steps(trace, query), max_heat_columns)) {}

  Scene draw() {
    gather();
    if (rows_.empty())
      return chart_notice("no gradient was measured in this query", {scene_.width, scene_.height});
    int label_columns = 0;
    for (const RowKey& row : rows_)
      label_columns = std::max(label_columns, std::min(columns(row.first), longest_row_label));
    const double left = 16 + text_width(std::string(label_columns, ' '), axis_font.size);
    plot_ = {left, 8, std::max(scene_.width - left - 16, 1.0), std::max(scene_.height - 54, 1.0)};
    for (std::size_t column = 0; column < steps_.size(); ++column) {
      for (std::size_t row = 0; row < rows_.size(); ++row) add_cell(row, column);
    }
    add_labels();
    outline_current_step();
    return std::move(scene_);
  }

 private:
  void gather() {
    std::vector<RowKey> longest;
    for (QueryId step : steps_) {
      std::map<std::string, int> seen;
      std::vector<RowKey> keys;
      cells_.emplace_back();
      for (analysis::Stage& stage : analysis::depth_profile(trace_, step)) {
        if (!stage.gradient.measured()) continue;
        const double norm = stage.gradient.norm;
        if (norm > 0 && std::isfinite(norm))
          scale_ = {std::min(scale_.low, norm), std::max(scale_.high, norm)};
        keys.emplace_back(stage.name, seen[stage.name]++);
        cells_.back().emplace(keys.back(), std::move(stage));
      }
      if (keys.size() > longest.size()) longest = std::move(keys);
    }
    rows_ = evenly_thinned(std::move(longest), max_heat_rows);
    if (scale_.high == 0) scale_ = {};
    scale_.low = std::min(scale_.low, scale_.high / 100);
  }

  Rect cell_bounds(std::size_t row, std::size_t column) const {
    const double width = plot_.width / steps_.size();
    const double height = plot_.height / rows_.size();
    return {plot_.x + column * width, plot_.y + row * height, width, height};
  }

  void add_cell(std::size_t row, std::size_t column) {
    const auto found = cells_[column].find(rows_[row]);
    has_gaps_ |= found == cells_[column].end();
    if (found == cells_[column].end()) return;
    const analysis::Stage& stage = found->second;
    const Ink ink = stage.gradient.non_finite() ? Ink::non_finite
                    : stage.gradient.norm == 0  ? Ink::border
                                                : scale_ink(scale_.share(stage.gradient.norm));
    inks_.insert(ink);
    const Rect bounds = cell_bounds(row, column);
    scene_.items.push_back(
        {.kind = ItemKind::datum,
         .bounds = bounds,
         .shapes = {Rectangle{
             bounds.grown(std::min(bounds.width, bounds.height) > 4 ? -0.4 : 0), 0, {.fill = ink}}},
         .label = stage.name,
         .tooltip = fmt::format("{}, step {}\n{}", stage.name, trace_.queries[steps_[column]].step,
                                gradient_text(stage.gradient)),
         .node = producer_of(trace_, stage.value),
         .value = stage.value,
         .query = steps_[column]});
  }

  void add_labels() {
    std::vector<Shape> shapes;
    for (std::size_t row = 0; row < rows_.size(); row += label_stride(rows_.size(), plot_.height, 13)) {
      shapes.emplace_back(lettered(stage_label(rows_[row].first, longest_row_label),
                                   {plot_.x - 8, cell_bounds(row, 0).centre().y}, axis_font, Align::right));
    }
    for (std::size_t column = 0; column < steps_.size();
         column += label_stride(steps_.size(), plot_.width, 44)) {
      shapes.emplace_back(lettered(std::to_string(trace_.queries[steps_[column]].step),
                                   {cell_bounds(0, column).centre().x, plot_.bottom() + 12}, axis_font,
                                   Align::centre));
    }
    const double line = scene_.height - 12;
    shapes.emplace_back(lettered("step", {plot_.right(), line}, axis_font, Align::right));
    scene_.items.push_back(colour_key(scale_, {8, line}));
    double x = scene_.items.back().bounds.right() + 16;
    for (const auto& [ink, word] : {std::pair(Ink::border, "zero"), std::pair(Ink::non_finite, "NaN/inf")}) {
      if (!inks_.contains(ink)) continue;
      shapes.emplace_back(Rectangle{{x, line - 5, 10, 10}, 0, {.fill = ink}});
      shapes.emplace_back(lettered(word, {x + 15, line}, axis_font));
      x = bounds_of(shapes.back()).right() + 14;
    }
    if (has_gaps_) shapes.emplace_back(lettered("blank: none measured", {x, line}, axis_font));
    scene_.items.push_back(decoration(std::move(shapes)));
  }

  void outline_current_step() {
    if (steps_.size() < 2) return;
    const std::size_t column =
        std::lower_bound(steps_.begin(), steps_.end() - 1, scene_.query) - steps_.begin();
    const Rect bounds = united(cell_bounds(0, column), cell_bounds(rows_.size() - 1, column));
    scene_.items.push_back(decoration({Rectangle{bounds.grown(1), 2, {.stroke = Ink::text, .width = 1.8}}}));
    scene_.items.back().query = scene_.query;
  }

  const trace::Trace& trace_;
  Scene scene_;
  std::vector<QueryId> steps_;
  std::vector<RowKey> rows_;
  std::vector<std::map<RowKey, analysis::Stage>> cells_;  // by step
  std::set<Ink> inks_;
  bool has_gaps_ = false;
  SizeScale scale_{HUGE_VAL, 0};
  Rect plot_;
};

}  // namespace

std::vector<QueryId> training_steps(const trace::Trace& trace, QueryId query) {
  if (!trace.queries.contains(query)) return {};
  const trace::Query& model = trace.queries[query];
  if (model.kind == trace::QueryKind::probe) return {query};
  std::vector<QueryId> steps;
  for (QueryId other : trace.queries.ids()) {
    const trace::Query& candidate = trace.queries[other];
    if (candidate.kind == model.kind && trace.location(candidate.frame) == trace.location(model.frame))
      steps.push_back(other);
  }
  return steps;
}

Scene heat_map(const trace::Trace& trace, QueryId query, ChartSize size) {
  if (!trace.queries.contains(query)) return chart_notice("no gradient was asked for", size);
  return HeatMap(trace, query, size).draw();
}

}  // namespace whygrad::graph
