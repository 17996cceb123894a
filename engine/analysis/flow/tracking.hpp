#pragma once

#include "engine/analysis/flow/routes.hpp"

namespace whygrad::analysis {

// A tape that is reset goes on as a new tape of the Trace. This is the reset that began one, or null.
const Pause* reset_that_began(const Trace& trace, TapeId tape);

// Which values a query's tape follows.
class Tracking {
 public:
  Tracking(const TraceIndex& index, const Query& query, const Routes& routes);

  // It is watched, or computed from something watched while the tape listened.
  bool follows(ValueId value, Moment moment);

 private:
  const TraceIndex& index_;
  TapeId tape_;
  AncestorSearch::Follow recorded_;
  AncestorSearch ever_watched_;
};

}  // namespace whygrad::analysis
