#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/analysis/flow/backward_pass.hpp"
#include "engine/analysis/flow/tracking.hpp"
#include "engine/analysis/study/histories.hpp"
#include "engine/analysis/study/shortfall.hpp"

namespace whygrad::analysis {

// A source whose gradient is zero although a path is intact.
struct ZeroGradient {
  QueryId query = QueryId::none;  // none if no such step was recorded in full
  ValueId source = ValueId::none;
  std::string name;
  FrameId frame = FrameId::none;
  int repeats = 1;
  std::optional<std::int64_t> first_step;  // set if it had gradients before
  std::int64_t step = 0;                   // the first of those that gave zeros
};

// A source that had gradients, and has been without one since a step that was only watched.
struct UnseenLoss {
  ValueId source = ValueId::none;
  std::string name;
  FrameId frame = FrameId::none;
  int repeats = 1;
  std::int64_t step = 0;
};

// What the rules start from: each source's fate, judged over the whole run.
class Study {
 public:
  explicit Study(const Trace& studied);

  const Trace& trace;
  TraceIndex index;
  std::vector<QueryVerdict> verdicts;
  // The first update after a non-finite gradient. Whatever is wrong later follows from that.
  Moment poisoned_at = Moment::none;
  std::vector<History> histories;
  std::vector<Shortfall> shortfalls;
  std::vector<ZeroGradient> zero_gradients;
  std::vector<UnseenLoss> unseen_losses;

  // Each is made when it is first asked for.
  const Routes& routes(QueryId query) const;
  const BackwardPass& pass(QueryId query) const;
  Tracking& tracking(QueryId query) const;
  const Replacements& replacements() const;

 private:
  mutable std::map<QueryId, Routes> routes_;
  mutable std::map<QueryId, BackwardPass> passes_;
  mutable std::map<QueryId, Tracking> trackings_;
  mutable std::optional<Replacements> replacements_;
};

// The parts of a Study, in the order in which they are made.
void collect_histories(Study& study);
void explain_failing_sources(Study& study);
void explain_raising_queries(Study& study);
void find_cuts_beside_working_paths(Study& study);

}  // namespace whygrad::analysis
