#include "engine/analysis/unknown_origin.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace whygrad::analysis {

bool was_recorded_in_full(const Trace& trace, std::int64_t step) {
  if (!trace.run.recorded) return true;
  // A count that was written before the trace was cut off says nothing of the steps after it.
  if (const std::optional<RecordedSteps>& steps = trace.run.steps; steps && step < steps->count) {
    return std::any_of(steps->full.begin(), steps->full.end(),
                       [&](const Range& range) { return range.first <= step && step <= range.last; });
  }
  return std::any_of(trace.queries.begin(), trace.queries.end(), [&](const Query& query) {
    return query.step == step && query.kind != QueryKind::probe && !query.targets.empty();
  });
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
