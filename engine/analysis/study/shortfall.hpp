#pragma once

#include <optional>
#include <string>

#include "engine/analysis/flow/routes.hpp"
#include "engine/analysis/study/replacement.hpp"

namespace whygrad::analysis {

// What a source suffers. A finding's message opens with it.
enum class Effect : std::uint8_t {
  none,
  raises,
  non_finite,
  hidden_none,  // zeros in place of None
  zero,
  partial,
  vanishing,
  exploding,
  wrong,
  not_updated,
  stale,
  intended,  // a cut beside a path that works
};

enum class Cause : std::uint8_t {
  unconnected,
  replaced,
  not_watched,
  cut,
  unseen,  // the trace shows an intact path, and still the gradient is None
};

// A source that got no gradient or only part of it, and why.
struct Shortfall {
  Cause cause = Cause::unconnected;
  Effect effect = Effect::none;
  QueryId query = QueryId::none;
  ValueId source = ValueId::none;
  std::string name;
  Route route;
  Replacement replacement;
  ValueId term = ValueId::none;  // the part of the loss that a partial gradient lacks
  int repeats = 1;
  std::optional<std::int64_t> first_step;
};

// Why `source` has no gradient in a query.
Shortfall explain_missing(const TraceIndex& index, QueryId query, const Routes& routes, ValueId source);

// The tape follows this value: it is watched, or computed from something watched while the tape listened.
bool tracked(const TraceIndex& index, const Routes& routes, TapeId tape, ValueId value, Moment moment);

// The cuts of a route, a stretch outside the tape counting once. The one to blame comes first.
std::vector<Hop> cuts_along(const TraceIndex& index, const Route& route);

// Where a cut is reported.
FrameId frame_of(const Trace& trace, const Hop& cut);

// The source and every value after it.
std::vector<ValueId> values_along(ValueId source, const Route& route);

}  // namespace whygrad::analysis
