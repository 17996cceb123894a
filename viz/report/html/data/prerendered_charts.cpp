#include "viz/report/html/data/prerendered_charts.hpp"

#include <algorithm>

#include "viz/report/html/data/packed_scene.hpp"

namespace whygrad::report {
namespace {

constexpr graph::ChartSize wide_timeline{860, 200};
constexpr graph::ChartSize narrow_timeline{380, 460};
constexpr graph::ChartSize history_size{270, 110};

}  // namespace

void PrerenderedCharts::draw_timelines() {
  if (line_.timeline().steps() < 2) return;
  std::vector<std::string> roots(1);
  for (std::size_t next = 0; next < roots.size() && (next == 0 || budget_.has_room()); ++next) {
    const graph::TimelineChoice choice{.root = roots[next]};
    const auto draw = [&](graph::ChartSize size) {
      const graph::StepChart chart = graph::timeline_chart(line_.timeline(), choice, size);
      const auto offer = [&](const std::string& root) {
        if (std::ranges::find(roots, root) == roots.end()) roots.push_back(root);
      };
      offer(chart.above.value_or(""));
      for (const graph::ChartRow& row : chart.rows) offer(row.opens);
      return pack_step_chart(pool_, trace_, chart);
    };
    timelines_.push_back(pool_.object({{"root", pool_.text(choice.root)},
                                       {"wide", draw(wide_timeline)},
                                       {"narrow", draw(narrow_timeline)}}));
  }
}

void PrerenderedCharts::draw_histories() {
  for (const analysis::SourceNumbers& sources : line_.histories()) {
    if (!budget_.has_room()) return;
    graph::StepChart chart = graph::history_chart(line_.timeline(), sources, std::nullopt, history_size);
    // Its tooltips would be most of its size, and a click shows a step's numbers too.
    std::erase_if(chart.scene.items, [](const graph::Item& item) { return item.shapes.empty(); });
    chart.rows.clear();
    histories_.push_back(pack_step_chart(pool_, trace_, chart));
  }
}

Ref PrerenderedCharts::pack() const {
  return pool_.object({{"timelines", pool_.list(timelines_)}, {"histories", pool_.list(histories_)}});
}

}  // namespace whygrad::report
