#include "engine/analysis/analyze.hpp"
#include "viz/graph/charts.hpp"

// The calls that the timeline replaces.
namespace whygrad::graph {
namespace {

analysis::Timeline timeline_of_trace(const trace::Trace& trace, trace::QueryId query) {
  const std::shared_ptr<const trace::Trace> borrowed(&trace, [](const trace::Trace*) {});
  return analysis::timeline_of({"", borrowed, analysis::analyze(trace)}, query);
}

}  // namespace

std::vector<trace::QueryId> training_steps(const trace::Trace& trace, trace::QueryId query) {
  return analysis::queries_of_line(trace, query);
}

Scene depth_chart(const trace::Trace& trace, trace::QueryId query, ChartSize size) {
  const std::int64_t step = trace.queries.contains(query) ? trace.queries[query].step : 0;
  return depth_chart(trace, timeline_of_trace(trace, query), step, query, size);
}

Scene heat_map(const trace::Trace& trace, trace::QueryId query, ChartSize size) {
  return timeline_chart(timeline_of_trace(trace, query), {}, size).scene;
}

}  // namespace whygrad::graph
