#include "viz/graph/steps.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace whygrad::graph {
namespace {

using trace::QueryId;

// The passes of one line, in the order run.
std::vector<QueryId> passes_of_line(const trace::Trace& trace, QueryId query) {
  std::vector<QueryId> passes;
  for (QueryId other : trace.queries.ids()) {
    if (on_one_line(trace, query, other)) passes.push_back(other);
  }
  return passes;
}

std::vector<QueryId> passes_in_step(const trace::Trace& trace, std::vector<QueryId> passes,
                                    std::int64_t step) {
  std::erase_if(passes, [&](QueryId pass) { return trace.queries[pass].step != step; });
  return passes;
}

bool is_in(const trace::Ranges& ranges, std::int64_t step) {
  return std::any_of(ranges.begin(), ranges.end(),
                     [&](const trace::Range& range) { return range.first <= step && step <= range.last; });
}

// The latest pass with ops up to a step, or else the first after it. One that was recorded in full comes
// before one that was rebuilt, which knows neither layers nor names.
QueryId last_with_graph(const trace::Trace& trace, std::vector<QueryId> passes, std::int64_t step) {
  std::erase_if(passes, [&](QueryId pass) { return trace.queries[pass].targets.empty(); });
  const auto rebuilt = [&](QueryId pass) {
    return trace.run.steps && !is_in(trace.run.steps->full, trace.queries[pass].step);
  };
  if (!std::all_of(passes.begin(), passes.end(), rebuilt)) std::erase_if(passes, rebuilt);
  const auto latest = std::find_if(passes.rbegin(), passes.rend(),
                                   [&](QueryId pass) { return trace.queries[pass].step <= step; });
  return latest != passes.rend() ? *latest : passes.empty() ? QueryId::none : passes.front();
}

}  // namespace

bool on_one_line(const trace::Trace& trace, QueryId first, QueryId second) {
  if (first == QueryId::none || second == QueryId::none) return false;
  const trace::Query& one = trace.queries[first];
  const trace::Query& other = trace.queries[second];
  return first == second ||
         (one.frame == other.frame && one.kind == other.kind && one.kind != trace::QueryKind::probe);
}

ShownStep shown_step(const trace::Trace& trace, QueryId query, std::optional<std::int64_t> step) {
  if (query == QueryId::none) return {};
  const trace::Query& named = trace.queries[query];
  ShownStep shown{named.kind == trace::QueryKind::probe ? named.step : step.value_or(named.step), query,
                  query};
  if (shown.step == named.step && !named.targets.empty()) return shown;

  const std::vector<QueryId> line = passes_of_line(trace, query);
  const std::vector<QueryId> siblings = passes_in_step(trace, line, named.step);
  const std::size_t pass = std::find(siblings.begin(), siblings.end(), query) - siblings.begin();
  const auto same_pass = [&](const std::vector<QueryId>& passes) {
    return passes.empty() ? QueryId::none : passes[std::min(pass, passes.size() - 1)];
  };
  shown.query = same_pass(passes_in_step(trace, line, shown.step));
  if (shown.query != QueryId::none && !trace.queries[shown.query].targets.empty()) {
    shown.graph = shown.query;
  } else if (const QueryId known = last_with_graph(trace, line, shown.step); known != QueryId::none) {
    const QueryId alike = same_pass(passes_in_step(trace, line, trace.queries[known].step));
    shown.graph = trace.queries[alike].targets.empty() ? known : alike;
  } else if (shown.query != QueryId::none) {
    shown.graph = shown.query;
  }
  if (shown.query != QueryId::none) return shown;
  for (const trace::HistorySpan& span : trace.history) {
    if (span.frame == named.frame && span.first <= shown.step && shown.step <= span.last) shown.span = &span;
  }
  return shown;
}

std::string step_remark(const analysis::Examination& examination, const ShownStep& shown) {
  if (shown.graph == QueryId::none) return "";
  const trace::Query& drawn = examination.trace->queries[shown.graph];
  if (drawn.kind == trace::QueryKind::probe)
    return drawn.measured ? "" : "a recording can tell where a gradient would flow, but not its size";
  if (drawn.targets.empty())
    return fmt::format("step {} was only watched: its ops are not known", shown.step);
  if (!shown.borrows_graph()) {
    const trace::Run& run = examination.trace->run;
    return run.steps && shown.step < run.steps->count && !is_in(run.steps->full, shown.step)
               ? fmt::format("step {} was only watched: its ops were rebuilt afterwards", shown.step)
               : "";
  }
  if (shown.query == QueryId::none && shown.span == nullptr)
    return fmt::format("nothing was kept of this line in step {}: the graph is that of step {}", shown.step,
                       drawn.step);
  std::string remark =
      fmt::format("step {} was only watched: the graph is that of step {}", shown.step, drawn.step);
  if (shown.span != nullptr && shown.span->first != shown.span->last)
    remark += fmt::format(", the numbers span steps {}–{}", shown.span->first, shown.span->last);
  return remark;
}

}  // namespace whygrad::graph
