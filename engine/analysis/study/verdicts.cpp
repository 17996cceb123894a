#include "engine/analysis/study/verdicts.hpp"

#include <algorithm>

#include "engine/analysis/flow/extinction.hpp"

namespace whygrad::analysis {

ValueId as_used(const TraceIndex& index, const Query& query, ValueId source) {
  const Trace& trace = index.trace;
  if (!is_variable(trace, source) || query.targets.empty() || contains(query.targets, source)) return source;
  const ValueId last_target = *std::max_element(query.targets.begin(), query.targets.end());
  const ValueId used = index.version_at(trace.values[source].variable, trace.values[last_target].producer);
  return std::min(used, source);
}

QueryVerdict judge_sources(const TraceIndex& index, const Query& query) {
  const IdSet<ValueId> noise = fed_by_noise_alone(index, query);
  QueryVerdict verdict;
  for (const Source& source : query.sources) {
    SourceVerdict judged{
        .name = source.name == Symbol::empty ? index.name(source.value) : index.trace.text(source.name),
        .value = as_used(index, query, source.value),
        .gradient = source.gradient};
    if (!source.gradient || query.error) {
      judged.status = Status::none;
    } else if (source.gradient->non_finite()) {
      judged.status = Status::non_finite;
    } else if (source.gradient->all_zero() || noise.contains(judged.value)) {
      judged.status = Status::zero;
    }
    verdict.sources.push_back(std::move(judged));
  }
  return verdict;
}

}  // namespace whygrad::analysis
