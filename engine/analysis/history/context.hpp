#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/analysis/flow/backward_pass.hpp"
#include "engine/analysis/flow/tracking.hpp"
#include "engine/analysis/frozen_values.hpp"
#include "engine/analysis/history/histories.hpp"
#include "engine/analysis/history/missing_gradient.hpp"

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
class AnalysisContext {
 public:
  explicit AnalysisContext(const Trace& studied);

  const Trace& trace;
  TraceIndex index;
  FrozenValues frozen;
  std::vector<QueryVerdict> verdicts;
  // The first update after a non-finite gradient. Whatever is wrong later follows from that.
  Moment poisoned_at = Moment::none;
  std::vector<History> histories;
  std::vector<MissingGradient> missing_gradients;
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

// The parts of a AnalysisContext, in the order in which they are made.
void collect_histories(AnalysisContext& context);
void explain_failing_sources(AnalysisContext& context);
void explain_raising_queries(AnalysisContext& context);
void find_cuts_beside_working_paths(AnalysisContext& context);

}  // namespace whygrad::analysis
