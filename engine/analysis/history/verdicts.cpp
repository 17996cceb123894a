#include "engine/analysis/history/verdicts.hpp"

#include <algorithm>

#include "engine/analysis/flow/zero_origin.hpp"

namespace whygrad::analysis {

Status status_of(const std::optional<Stats>& gradient) {
  if (!gradient) return Status::none;
  if (!gradient->measured()) return Status::unknown;
  if (gradient->non_finite()) return Status::non_finite;
  return gradient->all_zero() ? Status::zero : Status::ok;
}

namespace {

Status status_in(const Query& query, const Source& source) {
  if (query.error || !source.gradient) return Status::none;
  if (query.measured) return status_of(source.gradient);
  // A probe of a saved trace asks only whether a gradient can arrive.
  return query.kind == QueryKind::probe ? Status::ok : Status::unknown;
}

}  // namespace

ValueId as_used(const TraceIndex& index, const Query& query, ValueId source) {
  const Trace& trace = index.trace;
  if (source == index.first_version(source) || query.targets.empty() || contains(query.targets, source))
    return source;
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
        .status = status_in(query, source),
        .gradient = source.gradient ? std::optional(unscaled(query, *source.gradient)) : std::nullopt};
    if (judged.status == Status::ok && noise.contains(judged.value)) judged.status = Status::zero;
    verdict.sources.push_back(std::move(judged));
  }
  return verdict;
}

bool may_hide_none(const Query& query) {
  return query.zero_filled || query.crossed_graph || query.crossed_branch;
}

bool got_a_gradient(const SourceVerdict& source) {
  return source.status == Status::ok || source.status == Status::partial || source.status == Status::unknown;
}

std::vector<ValueId> values_of(const std::vector<SourceVerdict>& sources) {
  std::vector<ValueId> values;
  values.reserve(sources.size());
  for (const SourceVerdict& source : sources) values.push_back(source.value);
  return values;
}

}  // namespace whygrad::analysis
