#include "engine/analysis/unknown_origin.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

namespace whygrad::analysis {

Ranges full_steps_from_queries(const Trace& trace) {
  const auto is_non_finite = [](const Source& source) {
    return source.gradient && source.gradient->non_finite();
  };
  std::set<std::int64_t> full;
  std::set<std::int64_t> rebuilt;
  for (const Query& query : trace.queries) {
    if (query.kind == QueryKind::probe || query.targets.empty()) continue;
    // A recorder rebuilds a watched step that turns non-finite, and only then records in full again.
    const bool follows_watched_step =
        !full.empty() && *full.rbegin() < query.step - 1 && !rebuilt.contains(query.step - 1);
    const bool is_rebuilt =
        follows_watched_step && std::any_of(query.sources.begin(), query.sources.end(), is_non_finite);
    (is_rebuilt ? rebuilt : full).insert(query.step);
  }
  return ranges_of(full);
}

bool was_recorded_in_full(const Trace& trace, std::int64_t step) {
  // Each of the engine's lines counts its own steps, and its stated ranges hold those that are full in all.
  if (!trace.run.recorded) {
    return !trace.run.steps || step >= trace.run.steps->count ||
           std::any_of(trace.queries.begin(), trace.queries.end(), [step](const Query& query) {
             return query.step == step && query.kind != QueryKind::probe && !query.targets.empty();
           });
  }
  // A count that was written before the trace was cut off says nothing of the steps after it.
  const std::optional<RecordedSteps>& stated = trace.run.steps;
  const Ranges full = stated && step < stated->count ? stated->full : full_steps_from_queries(trace);
  return std::any_of(full.begin(), full.end(),
                     [&](const Range& range) { return range.first <= step && step <= range.last; });
}

std::string advice_to_record(std::int64_t step) {
  constexpr std::int64_t neighbours = 2;
  return fmt::format(
      "to find the origin, run the job again with the same seed and data: `whygrad run --steps {}:{} -- ...`",
      std::max<std::int64_t>(step - neighbours, 0), step + neighbours);
}

Wording describe_unknown_origin(std::string_view what, std::int64_t step) {
  return {.cause = fmt::format("{} at step {}, and its origin is unknown", what, step),
          .label = "first seen here",
          .reason = fmt::format("step {} was only watched, and not recorded op by op", step),
          .help = advice_to_record(step)};
}

}  // namespace whygrad::analysis
