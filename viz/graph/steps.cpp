#include "viz/graph/steps.hpp"

#include <algorithm>

namespace whygrad::graph {
namespace {

using trace::QueryId;

std::vector<QueryId> passes_in_step(const trace::Trace& trace, std::vector<QueryId> passes,
                                    std::int64_t step) {
  std::erase_if(passes, [&](QueryId pass) { return trace.queries[pass].step != step; });
  return passes;
}

// The latest pass with ops up to a step, or else the first after it. One that was recorded in full comes
// before one that was rebuilt, which knows neither layers nor names.
QueryId last_with_graph(const trace::Trace& trace, std::vector<QueryId> passes, std::int64_t step) {
  std::erase_if(passes, [&](QueryId pass) { return trace.queries[pass].targets.empty(); });
  const auto rebuilt = [&](QueryId pass) { return was_rebuilt(trace, pass); };
  if (!std::all_of(passes.begin(), passes.end(), rebuilt)) std::erase_if(passes, rebuilt);
  const auto latest = std::find_if(passes.rbegin(), passes.rend(),
                                   [&](QueryId pass) { return trace.queries[pass].step <= step; });
  return latest != passes.rend() ? *latest : passes.empty() ? QueryId::none : passes.front();
}

}  // namespace

ShownStep shown_step(const trace::Trace& trace, QueryId query, std::optional<std::int64_t> step) {
  if (query == QueryId::none) return {};
  const trace::Query& named = trace.queries[query];
  ShownStep shown{named.kind == trace::QueryKind::probe ? named.step : step.value_or(named.step), query,
                  query};
  if (shown.step == named.step && !named.targets.empty()) return shown;

  const std::vector<QueryId> line = analysis::queries_of_line(trace, query);
  const std::vector<QueryId> siblings = passes_in_step(trace, line, named.step);
  const std::size_t pass = std::find(siblings.begin(), siblings.end(), query) - siblings.begin();
  const auto same_pass = [&](const std::vector<QueryId>& passes) {
    return passes.empty() ? QueryId::none : passes[std::min(pass, passes.size() - 1)];
  };
  shown.query = same_pass(passes_in_step(trace, line, shown.step));
  if (shown.query != QueryId::none) shown.graph = shown.query;
  if (shown.query != QueryId::none && !trace.queries[shown.query].targets.empty()) return shown;
  if (const QueryId known = last_with_graph(trace, line, shown.step); known != QueryId::none) {
    const QueryId alike = same_pass(passes_in_step(trace, line, trace.queries[known].step));
    shown.graph = trace.queries[alike].targets.empty() ? known : alike;
  }
  if (shown.query != QueryId::none) return shown;
  for (const trace::HistorySpan& span : trace.history) {
    if (span.first <= shown.step && shown.step <= span.last && analysis::is_at_line(trace, span.frame, query))
      shown.span = &span;
  }
  return shown;
}

bool was_rebuilt(const trace::Trace& trace, QueryId query) {
  const trace::Query& asked = trace.queries[query];
  const std::optional<trace::RecordedSteps>& steps = trace.run.steps;
  if (!steps || asked.kind == trace::QueryKind::probe || asked.targets.empty() || asked.step >= steps->count)
    return false;
  const auto holds_it = [&](const trace::Range& full) {
    return full.first <= asked.step && asked.step <= full.last;
  };
  const auto spoilt = [](const trace::Source& source) {
    return source.gradient && source.gradient->non_finite();
  };
  // A step that raised, or that a cap cut off, is not among the full ones either.
  return std::none_of(steps->full.begin(), steps->full.end(), holds_it) &&
         (trace.values[asked.targets[0]].stats.non_finite() ||
          std::any_of(asked.sources.begin(), asked.sources.end(), spoilt));
}

}  // namespace whygrad::graph
