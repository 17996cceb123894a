#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/autodiff/long_run/history.hpp"
#include "engine/autodiff/tensor.hpp"

namespace whygrad::autodiff {

struct RunState;

// What one query gave.
struct QueryResult {
  trace::FrameId line = trace::FrameId::none;
  std::int64_t step = 0;
  bool is_whole = true;  // the Trace has every op that its tape heard
  const Tensors& targets;
  const Tensors& sources;
  const Tensors& gradients;  // empty ones for None, also under `zero_filled`
};

// Looks at every query of a run, recorded or not. It decides which watched ones the Trace keeps, and tells
// the Schedule of whatever no recorded step explains.
class Review {
 public:
  explicit Review(RunState& run) : run_(run) {}

  // Counts a query. Each line numbers its own.
  std::int64_t next_step_of(trace::FrameId line);
  std::int64_t steps() const { return steps_; }

  // Whether the Trace is to keep it.
  bool keeps(const QueryResult& result);
  // For a query that raised.
  bool keeps_error(trace::FrameId line, std::int64_t step, bool is_whole);
  bool kept_latest() const { return kept_latest_; }
  // The analysis knows a tensor's successors in later steps by their name and where they are made, which a
  // stand-in has to take from the last source in its place.
  void place_stand_ins(const trace::Query& query);

  // A scalar under a tape is not finite. The program may skip such a loss, so that no query sees it.
  void saw_non_finite_scalar(trace::FrameId frame);

  // States in the Trace which steps were only watched.
  void finish();

 private:
  enum class Health : std::uint8_t { alive, zero, none, non_finite };

  struct SourceState {
    Health kept = Health::alive;  // as the Trace last tells it
    bool none_is_explained = false;
    bool non_finite_is_explained = false;
    std::int64_t deaths = 0;
    std::int64_t dead_for = 0;  // steps in a row
    bool death_is_shown = false;
    trace::ValueId latest = trace::ValueId::none;
  };

  struct Line {
    std::int64_t steps = 0;
    std::int64_t next_kept = 0;
    bool was_whole = false;
    bool error_is_explained = false;
    bool loss_is_explained = false;
    std::vector<SourceState> sources;
    std::optional<LineHistory> history;  // from its first watched step on
    trace::Ranges watched;
  };

  void require_explanation(bool& is_explained, bool is_whole);
  bool is_news(SourceState& source, Health health, bool is_whole);
  void note_watched(Line& line, trace::FrameId frame, std::int64_t step);

  RunState& run_;
  std::map<trace::FrameId, Line> lines_;
  std::int64_t steps_ = 0;
  std::int64_t kept_changes_ = 0;
  bool kept_latest_ = true;
  bool is_poisoned_ = false;  // a recorded query was not finite, and what follows it is no news
  std::map<trace::FrameId, bool> explained_scalars_;
  // Of the query at hand. Members, to save two allocations a step.
  std::vector<Health> healths_;
  std::vector<LineHistory::Norm> norms_;
};

}  // namespace whygrad::autodiff
