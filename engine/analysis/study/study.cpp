#include "engine/analysis/study/study.hpp"

#include <algorithm>

#include "engine/analysis/study/verdicts.hpp"

namespace whygrad::analysis {
namespace {

bool is_non_finite(const std::optional<Stats>& gradient) { return gradient && gradient->non_finite(); }

Moment first_poisoned_update(const TraceIndex& index) {
  const Trace& trace = index.trace;
  Moment first = Moment::none;
  for (const Query& query : trace.queries) {
    for (const Source& source : query.sources) {
      if (!is_non_finite(source.gradient) || !is_variable(trace, source.value)) continue;
      const std::vector<ValueId>& versions = index.versions(trace.values[source.value].variable);
      const auto next = std::upper_bound(versions.begin(), versions.end(), source.value);
      // A loss scaler skips the step, so that the next version may be sound.
      const bool sound = next != versions.end() && trace.values[*next].stats.measured() &&
                         !trace.values[*next].stats.non_finite();
      if (next != versions.end() && !sound) first = std::min(first, trace.values[*next].producer);
    }
  }
  for (const OptimizerStep& step : trace.optimizer_steps) {
    for (const HeldVariable& held : step.variables) {
      if (is_non_finite(held.gradient)) first = std::min(first, step.moment);
    }
  }
  return first;
}

// `backward()` lists only the leaves that it reached.
void list_unreached_sources(Study& study) {
  for (const History& history : study.histories) {
    if (!history.of_backward) continue;
    for (const Observation& observation : history.observations) {
      if (observation.status != Status::none || observation.cleared) continue;
      const std::vector<QueryId> queries = detailed_queries(study.trace, history, observation);
      if (queries.empty()) continue;
      const ValueId value = as_used(study.index, study.trace.queries[queries.back()], observation.value);
      study.verdicts[row(queries.back())].sources.push_back({history.name, value, Status::none});
    }
  }
  for (const Shortfall& shortfall : study.shortfalls) {
    if (study.trace.queries[shortfall.query].kind != QueryKind::backward) continue;
    std::vector<SourceVerdict>& listed = study.verdicts[row(shortfall.query)].sources;
    const auto is_it = [&](const SourceVerdict& source) { return source.value == shortfall.source; };
    if (std::none_of(listed.begin(), listed.end(), is_it)) {
      listed.push_back({shortfall.name, shortfall.source, Status::none});
    }
  }
}

}  // namespace

Study::Study(const Trace& studied) : trace(studied), index(studied) {
  for (const Query& query : trace.queries) verdicts.push_back(judge_sources(index, query));
  poisoned_at = first_poisoned_update(index);
  histories = collect_histories(index, verdicts, poisoned_at);
  explain_failing_sources(*this);
  explain_raising_queries(*this);
  find_cuts_beside_working_paths(*this);
  list_unreached_sources(*this);
}

const Routes& Study::routes(QueryId query) const {
  std::unique_ptr<Routes>& known = routes_[query];
  if (!known) known = std::make_unique<Routes>(index, trace.queries[query]);
  return *known;
}

}  // namespace whygrad::analysis
