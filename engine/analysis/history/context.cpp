#include "engine/analysis/history/context.hpp"

#include <algorithm>

#include "engine/analysis/history/verdicts.hpp"

namespace whygrad::analysis {
namespace {

bool is_non_finite(const std::optional<Stats>& gradient) { return gradient && gradient->non_finite(); }

Moment first_poisoned_update(const TraceIndex& index) {
  const Trace& trace = index.trace;
  Moment first = Moment::none;
  for (const Query& query : trace.queries) {
    for (const Source& source : query.sources) {
      if (!is_non_finite(source.gradient) || !is_variable(trace, source.value)) continue;
      const ValueId next = index.next_version(source.value);
      if (next == ValueId::none) continue;
      // A loss scaler skips the step, so that the next version may be sound.
      const Value& updated = trace.values[next];
      if (!updated.stats.measured() || updated.stats.non_finite()) first = std::min(first, updated.producer);
    }
  }
  for (const OptimizerStep& step : trace.optimizer_steps) {
    for (const HeldVariable& held : step.variables) {
      if (is_non_finite(held.gradient)) first = std::min(first, step.moment);
    }
  }
  return first;
}

// Of those recorded in full, if there are any.
QueryId last_backward_call(const Trace& trace, const History& history, const Observation& observation) {
  const std::vector<QueryId> detailed = detailed_queries(trace, history, observation);
  if (!detailed.empty()) return detailed.back();
  return observation.queries.empty() ? QueryId::none : observation.queries[observation.queries.size() - 1];
}

// `backward()` lists only the leaves that it reached.
void list_unreached_sources(AnalysisContext& context) {
  for (const History& history : context.histories) {
    if (!history.of_backward) continue;
    for (const Observation& observation : history.observations) {
      if (observation.status != Status::none || observation.cleared) continue;
      const QueryId last = last_backward_call(context.trace, history, observation);
      if (last == QueryId::none) continue;
      const ValueId value = as_used(context.index, context.trace.queries[last], observation.value);
      context.verdicts[row(last)].sources.push_back({history.name, value, Status::none});
    }
  }
  std::map<QueryId, IdSet<ValueId>> listed_by_query;
  for (const MissingGradient& missing : context.missing_gradients) {
    if (context.trace.queries[missing.query].kind != QueryKind::backward) continue;
    std::vector<SourceVerdict>& sources = context.verdicts[row(missing.query)].sources;
    const auto [listed, is_new] = listed_by_query.try_emplace(missing.query);
    if (is_new) listed->second = set_of(values_of(sources));
    if (listed->second.insert(missing.source))
      sources.push_back({missing.name, missing.source, Status::none});
  }
}

}  // namespace

AnalysisContext::AnalysisContext(const Trace& studied) : trace(studied), index(studied), frozen(index) {
  for (const Query& query : trace.queries) verdicts.push_back(judge_sources(index, query));
  poisoned_at = first_poisoned_update(index);
  collect_histories(*this);
  explain_failing_sources(*this);
  explain_raising_queries(*this);
  find_cuts_beside_working_paths(*this);
  list_unreached_sources(*this);
}

const Routes& AnalysisContext::routes(QueryId query) const {
  return routes_.try_emplace(query, index, trace.queries[query]).first->second;
}

const BackwardPass& AnalysisContext::pass(QueryId query) const {
  return passes_.try_emplace(query, index, trace.queries[query]).first->second;
}

Tracking& AnalysisContext::tracking(QueryId query) const {
  return trackings_.try_emplace(query, index, trace.queries[query], routes(query)).first->second;
}

const Replacements& AnalysisContext::replacements() const {
  if (!replacements_) replacements_.emplace(index);
  return *replacements_;
}

}  // namespace whygrad::analysis
