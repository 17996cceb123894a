#include <algorithm>

#include <fmt/core.h>

#include "viz/graph/charts/chart_key.hpp"
#include "viz/graph/charts/chart_parts.hpp"
#include "viz/graph/charts/module_rows.hpp"
#include "viz/graph/charts/onset_lane.hpp"
#include "viz/graph/charts/step_axis.hpp"
#include "viz/graph/marks.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

using analysis::Measure;
using analysis::Onset;
using analysis::ReadingKind;

constexpr std::size_t most_timeline_columns = 150;
constexpr std::size_t most_timeline_rows = 48;
constexpr double lowest_row = 17;
constexpr double lowest_line = 26;  // a lower part of a row is a stripe of colours
constexpr double label_indent = 16;

class TimelineChart {
 public:
  TimelineChart(const analysis::Timeline& timeline, const TimelineChoice& choice, ChartSize size,
                int key_lines)
      : timeline_(timeline), choice_(choice), size_(size), key_(size.width) {
    const double height =
        std::max(size.height - onset_lane - StepAxis::height - key_lines * ChartKey::line_height - 2, 2.0);
    loss_height_ = timeline.loss(shown_steps()).is(ReadingKind::unmeasured)
                       ? std::min(height / 2, lowest_row)
                       : std::min(height / 2, std::clamp(height / 5, 28.0, 90.0));
    const double room = std::clamp((height - loss_height_) / lowest_row, 2.0, double{most_timeline_rows});
    modules_ = module_rows(timeline, choice.root, static_cast<std::size_t>(room));
    if (modules_.rows.empty()) loss_height_ = height;

    int longest = std::max(10, columns(modules_.title));
    for (const ModuleRow& row : modules_.rows) longest = std::max(longest, columns(row.label));
    label_columns_ = std::clamp(columns_within(size.width * 0.3 - 2 * label_indent, axis_font.size), 10, 40);
    label_columns_ = std::min(label_columns_, longest);
    const double left = 2 * label_indent + text_width(std::string(label_columns_, ' '), axis_font.size);
    chart_.plot = {left, onset_lane, std::max(size.width - left - scale_gutter, 1.0), height};
    chart_.scene = {.width = size.width, .height = size.height, .title = "timeline", .step = choice.step};
  }

  StepChart draw() {
    const StepAxis axis(timeline_, shown_steps(), chart_.plot.x, chart_.plot.width, most_timeline_columns);
    chart_.columns = axis.columns();
    add_loss(axis);
    add_modules(axis);
    add(axis.ruler(chart_.plot.bottom(), choice_.step));
    add(decoration(
        {lettered(axis.is_log() ? "step (log)" : "step",
                  {chart_.plot.x - label_indent, chart_.plot.bottom() + 13}, axis_font, Align::right)}));
    add_way_up();
    for (Item& item :
         onset_items(timeline_, axis, chart_.plot, modules_.above ? chart_.plot.x : 4, size_.width))
      add(std::move(item));
    if (std::any_of(timeline_.periods.begin(), timeline_.periods.end(),
                    [](const analysis::Period& period) { return period.is_full; }))
      key_.add_bar(size_.width < 860 ? "in full" : "recorded in full", Ink::source);
    key_.add_signs(painter_.unnamed);
    add(key_.placed_at(chart_.plot.bottom() + StepAxis::height + 1));
    mark_selection();
    if (choice_.step && axis.holds(*choice_.step)) add(axis.cursor(*choice_.step, chart_.plot));
    return std::move(chart_);
  }

  int key_lines() const { return key_.lines(); }

 private:
  void add(Item item) { chart_.scene.items.push_back(std::move(item)); }

  trace::Range shown_steps() const {
    const std::int64_t last = timeline_.steps() - 1;
    const std::optional<trace::Range>& range = choice_.range;
    if (!range || range->first > last || range->last < std::max<std::int64_t>(range->first, 0))
      return {0, last};
    return {std::max<std::int64_t>(range->first, 0), std::min(range->last, last)};
  }

  const ChartRow& add_row(ChartRow row, double top, double height) {
    row.bounds = {chart_.plot.x, top, chart_.plot.width, height};
    row.label_bounds = {0, top, chart_.plot.x, height};
    chart_.rows.push_back(std::move(row));
    return chart_.rows.back();
  }

  void add_cells(const ChartRow& row, const std::string& name, const std::vector<const Series*>& all) {
    if (!painter_.shapes.empty()) add(decoration(std::exchange(painter_.shapes, {})));
    for (std::size_t index = 0; index < chart_.columns.size(); ++index) {
      const ChartColumn& column = chart_.columns[index];
      std::string tooltip = name;
      for (const Series* series : all)
        tooltip +=
            (tooltip.empty() ? "" : "\n") + reading_line(series->points[index].reading, series->measure);
      add({.kind = ItemKind::datum,
           .bounds = {column.x, row.bounds.y, column.width, row.bounds.height},
           .label = row.label,
           .tooltip = tooltip + column_hint(column),
           .path = row.path,
           .query = column.query,
           .step = column.step});
    }
  }

  void add_loss(const StepAxis& axis) {
    const ChartRow& row = add_row({.label = "loss"}, chart_.plot.y, loss_height_);
    const Series loss = axis.series(Measure::loss, {});
    painter_.shapes.emplace_back(lettered(scale_for(loss).is_log ? "loss (log)" : "loss",
                                          {label_indent, row.bounds.centre().y},
                                          {axis_font.size, Ink::text, true}));
    painter_.lane(loss, {row.bounds.x, row.bounds.y, row.bounds.width, row.bounds.height - 2});
    add_cells(row, "", {&loss});
  }

  void add_modules(const StepAxis& axis) {
    if (modules_.rows.empty()) return;
    std::vector<Series> gradients;
    std::vector<Series> updates;
    for (const ModuleRow& module : modules_.rows) {
      gradients.push_back(axis.series(Measure::gradient, module.sources));
      updates.push_back(axis.series(Measure::update, module.sources));
      gradient_scale_.cover(gradients.back());
      update_scale_.cover(updates.back());
    }
    // Mere noise must not take the whole range of colours.
    for (ValueScale* scale : {&gradient_scale_, &update_scale_}) {
      if (!scale->is_empty() && scale->high / 10 > 0) scale->low = std::min(scale->low, scale->high / 10);
    }
    const bool has_updates = std::any_of(updates.begin(), updates.end(), [](const Series& series) {
      return series.has_number() || series.has(ReadingKind::non_finite) || series.has(ReadingKind::none);
    });
    const double height = (chart_.plot.height - loss_height_) / static_cast<double>(modules_.rows.size());
    const double inner = std::max(height - 2, 1.0);
    const double update_height = !has_updates ? 0
                                 : inner >= 2.5 * lowest_line
                                     ? 0.4 * inner
                                     : std::min(std::clamp(inner / 4, 5.0, 10.0), inner / 3);
    const bool gradients_are_lines = inner - update_height >= lowest_line;
    const bool updates_are_lines = update_height >= lowest_line;

    for (std::size_t index = 0; index < modules_.rows.size(); ++index) {
      const ModuleRow& module = modules_.rows[index];
      const ChartRow& row =
          add_row({.label = module.label, .path = module.path, .paths = module.paths, .opens = module.opens},
                  chart_.plot.y + loss_height_ + height * static_cast<double>(index), height);
      // A row that never has a gradient or an update gives all its height to the band that says so.
      const bool shows_updates = has_updates && (gradients[index].has(ReadingKind::finite) ||
                                                 updates[index].has(ReadingKind::finite));
      const Rect upper{row.bounds.x, row.bounds.y + 1, row.bounds.width,
                       shows_updates ? inner - update_height : inner};
      painter_.shapes.emplace_back(polyline({{4, row.bounds.y}, {size_.width - 4, row.bounds.y}},
                                            {.stroke = Ink::border, .opacity = 0.4}));
      paint(gradients[index], upper, gradients_are_lines);
      if (shows_updates) {
        paint(without_idle_updates(updates[index], gradients[index]),
              {upper.x, upper.bottom(), upper.width, update_height}, updates_are_lines);
      }
      const std::string name = module.paths.size() == 1
                                   ? module.path
                                   : fmt::format("{} to {}", module.paths.front(), module.paths.back());
      add_cells(row, name, {&gradients[index], &updates[index]});
      add_label(row, module, name);
    }
    const bool is_narrow = size_.width < 600;
    explain(is_narrow && !timeline_.has_totals ? "∇" : gradient_key(timeline_), Measure::gradient,
            gradients_are_lines);
    if (has_updates) explain(is_narrow ? "Δw/w" : "update / weights", Measure::update, updates_are_lines);
  }

  const ValueScale& scale_of(Measure measure) const {
    return measure == Measure::update ? update_scale_ : gradient_scale_;
  }

  void paint(const Series& series, const Rect& area, bool as_line) {
    if (as_line) {
      painter_.lane(series, area);
    } else {
      painter_.stripe(series, scale_of(series.measure), area);
      const analysis::Reading& only = series.points.front().reading;
      if (series.points.size() == 1 && series.measure == Measure::gradient && only.has(ReadingKind::finite) &&
          only.low == only.high)
        painter_.shapes.emplace_back(
            lettered(axis_number(only.high), {area.right() + 4, area.centre().y}, {10, Ink::gradient}));
    }
  }

  void explain(const std::string& words, Measure measure, bool is_line) {
    if (is_line) {
      key_.add_line(words + " (log)", series_ink(measure));
    } else if (!scale_of(measure).is_empty()) {
      key_.add_colours(words, measure, scale_of(measure));
    }
  }

  // The gravest finding that names a source of the row.
  const Onset* onset_of(const ModuleRow& module) const {
    const Onset* gravest = nullptr;
    for (const Onset& onset : timeline_.onsets) {
      const auto is_named = [&](std::uint32_t source) {
        return std::binary_search(onset.sources.begin(), onset.sources.end(), source);
      };
      if ((gravest == nullptr || onset.finding < gravest->finding) &&
          std::any_of(module.sources.begin(), module.sources.end(), is_named))
        gravest = &onset;
    }
    return gravest;
  }

  // Neighbours whose names are too long for a range go by the first.
  std::string short_label(const ModuleRow& module) const {
    const std::size_t sign = module.label.find("…");
    if (module.paths.size() == 1 || sign == std::string::npos || columns(module.label) <= label_columns_)
      return stage_label(module.label, label_columns_);
    const std::string more = fmt::format(" +{}", module.paths.size() - 1);
    return stage_label(module.label.substr(0, sign), label_columns_ - columns(more)) + more;
  }

  // Outer levels go first, unless they are what tells two rows apart.
  std::string fitted_label(const ModuleRow& module) const {
    const std::string label = short_label(module);
    const auto is_alike = [&](const ModuleRow& other) {
      return &other != &module && short_label(other) == label;
    };
    return std::any_of(modules_.rows.begin(), modules_.rows.end(), is_alike)
               ? clipped(module.label, label_columns_)
               : label;
  }

  void add_label(const ChartRow& row, const ModuleRow& module, const std::string& name) {
    const double y = row.bounds.centre().y;
    const Onset* onset = onset_of(module);
    const Ink ink = onset != nullptr ? severity_ink(onset->severity) : Ink::text;
    Item label{.kind = ItemKind::datum,
               .bounds = row.label_bounds,
               .shapes = {lettered(fitted_label(module), {label_indent, y}, {axis_font.size, ink})},
               .label = row.label,
               .tooltip = name,
               .path = row.path};
    if (!row.opens.empty()) {
      label.shapes.emplace_back(polygon({{6, y - 3.5}, {11, y}, {6, y + 3.5}}, {.fill = Ink::muted_text}));
      label.tooltip += "\n" + counted(module.sources.size(), "source");
    }
    if (onset != nullptr) {
      add_mark(label.shapes, onset->rule, {chart_.plot.x - 8, y}, ink);
      label.tooltip += fmt::format("\n{}, from step {}", onset->rule, onset->step);
    }
    add(std::move(label));
  }

  void add_way_up() {
    chart_.above = modules_.above;
    if (!modules_.above) return;
    constexpr double y = onset_lane / 2;
    chart_.above_bounds = {0, 0, chart_.plot.x - 8, onset_lane};
    Item way = decoration({polygon({{11, y - 3.5}, {6, y}, {11, y + 3.5}}, {.fill = Ink::gradient}),
                           lettered(stage_label(modules_.title, label_columns_), {label_indent, y},
                                    {axis_font.size, Ink::gradient, true})});
    way.tooltip = fmt::format("close {}", modules_.title);
    add(std::move(way));
  }

  void mark_selection() {
    if (!choice_.selected || choice_.selected->empty()) return;
    std::optional<Rect> marked;
    for (const ChartRow& row : chart_.rows) {
      const auto is_selected = [&](const std::string& path) {
        return analysis::is_within(path, *choice_.selected) || analysis::is_within(*choice_.selected, path);
      };
      const Rect whole{2, row.bounds.y, size_.width - 4, row.bounds.height};
      if (std::any_of(row.paths.begin(), row.paths.end(), is_selected))
        marked = united(marked.value_or(whole), whole);
    }
    if (!marked) return;
    add(decoration({Rectangle{*marked, 2, {.stroke = Ink::selection, .width = 1.5}}}));
    chart_.scene.items.back().label = "selection";
  }

  const analysis::Timeline& timeline_;
  const TimelineChoice& choice_;
  ChartSize size_;
  ChartKey key_;
  double loss_height_ = 0;
  ModuleRows modules_;
  int label_columns_ = 0;
  ValueScale gradient_scale_;  // of stripes; a line has its own
  ValueScale update_scale_;
  SeriesPainter painter_;
  StepChart chart_;
};

}  // namespace

StepChart timeline_chart(const analysis::Timeline& timeline, const TimelineChoice& choice, ChartSize size) {
  if (timeline.periods.empty()) return {.scene = chart_notice("no gradient was asked for", size)};
  // What the key has to explain is known only once the rows are drawn.
  for (int key_lines = 1;;) {
    TimelineChart chart(timeline, choice, size, key_lines);
    StepChart drawn = chart.draw();
    if (chart.key_lines() <= key_lines) return drawn;
    key_lines = chart.key_lines();
  }
}

}  // namespace whygrad::graph
