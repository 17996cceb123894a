#include "engine/analysis/flow/tracking.hpp"

#include <algorithm>

namespace whygrad::analysis {

const Pause* reset_that_began(const Trace& trace, TapeId tape) {
  for (const Pause& pause : trace.pauses) {
    if (pause.tape == tape && trace.text(pause.call) == "reset") return &pause;
  }
  return nullptr;
}

Tracking::Tracking(const TraceIndex& index, const Query& query, const Routes& routes)
    : index_(index),
      tape_(query.tape),
      recorded_([&](const Node&, const Edge& edge, ValueId output) {
        const std::optional<Hop> hop = routes.hop(index.trace.values[output].producer, edge, output);
        return hop && hop->passes;
      }),
      ever_watched_(index.trace, recorded_, [&](ValueId value) {
        return index.last_watch(query.tape, value, query.moment) != nullptr ||
               index.watched(query.tape, value, query.moment);
      }) {}

bool Tracking::follows(ValueId value, Moment moment) {
  const auto watched = [&](ValueId origin) { return index_.watched(tape_, origin, moment); };
  const std::optional<ValueId> latest = ever_watched_.latest(value);
  if (!latest) return false;
  if (watched(*latest)) return true;
  // That watch came too late or was taken back, and another may hold.
  const std::vector<ValueId> origins = ancestors(index_.trace, {value}, recorded_);
  return std::any_of(origins.begin(), origins.end(), watched);
}

}  // namespace whygrad::analysis
