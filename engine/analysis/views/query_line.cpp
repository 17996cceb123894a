#include "engine/analysis/views/query_line.hpp"

#include <set>

namespace whygrad::analysis {

using trace::QueryId;
using trace::QueryKind;

bool on_one_line(const trace::Trace& trace, QueryId first, QueryId second) {
  if (!trace.queries.contains(first) || !trace.queries.contains(second)) return false;
  const trace::Query& query = trace.queries[first];
  if (query.kind == QueryKind::probe) return first == second;
  return query.kind == trace.queries[second].kind && is_at_line(trace, query.frame, second);
}

bool is_at_line(const trace::Trace& trace, trace::FrameId frame, QueryId query) {
  return trace.location(frame) == trace.location(trace.queries[query].frame);
}

bool is_of_line(const trace::Trace& trace, const Finding& finding, QueryId query) {
  if (finding.query != QueryId::none) return on_one_line(trace, finding.query, query);
  return query == QueryId::none || trace.queries[query].kind != QueryKind::probe;
}

std::vector<QueryId> queries_of_line(const trace::Trace& trace, QueryId query) {
  std::vector<QueryId> queries;
  for (const QueryId other : trace.queries.ids()) {
    if (on_one_line(trace, query, other)) queries.push_back(other);
  }
  return queries;
}

std::vector<QueryId> query_lines(const trace::Trace& trace) {
  std::vector<QueryId> firsts;
  std::set<std::pair<QueryKind, trace::Location>> seen;
  for (const QueryId id : trace.queries.ids()) {
    const trace::Query& query = trace.queries[id];
    if (query.kind == QueryKind::probe || seen.emplace(query.kind, trace.location(query.frame)).second)
      firsts.push_back(id);
  }
  return firsts;
}

trace::VariableId variable_of(const trace::Trace& trace, trace::ValueId value) {
  return trace.values.contains(value) ? trace.values[value].variable : trace::VariableId::none;
}

}  // namespace whygrad::analysis
