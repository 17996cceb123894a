#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/autodiff/context.hpp"

namespace whygrad::autodiff {

// Finds the edges of a run's training steps, and decides which steps are recorded op by op.
//
// All are, until the Trace has grown to `Limits::recorded_bytes`. From then on steps are only watched, except
// in windows of a few steps: at doubling intervals, when the program comes to code that it has not run
// before, and on request. What has already happened in a watched step can only be seen by running the program
// again, with that step booked.
//
// A step here is one pass of the loop around a tape and its query, whatever their lines, so the count may
// differ from `Query::step`. It is the same in every run of a program.
class Schedule {
 public:
  Schedule(RunState& run, std::vector<std::int64_t> booked);

  // Whether any step has been watched.
  bool is_long() const { return first_bytes_ > 0; }
  // Whether the Trace has all of this step and of the one before, in which the cause of a fault may lie.
  bool shows_causes() const;

  void begin_pass(LoopState& loop);
  // Before one of the program's tapes starts afresh.
  void before_tape();
  void count_recording() { ++recordings_; }
  void count_query(std::int64_t bytes_kept);

  // Each op tells where it is, except those of a quiet backward pass.
  void saw_traced_op(trace::FrameId frame);
  void saw_watched_op(trace::FrameId frame);

  // Records the next few steps, if there is room.
  void want_window() { wants_window_ = true; }
  // A line has asked for its first gradient, so the intervals start again.
  void restart_samples();
  // Abandons the run when this step ends, in favour of one that records it.
  void revisit();
  // The same for a step in which the program has failed.
  void revisit_failure();
  std::optional<std::int64_t> step_to_revisit() const { return revisited_; }

 private:
  bool is_at_rest() const;
  bool may_end_step() const;
  bool is_booked(std::int64_t step) const;
  std::int64_t room() const;
  bool has_room() const;
  bool window_is_complete() const;
  std::int64_t bytes() const;
  void next_step();
  void open_window();
  void watch();

  RunState& run_;
  std::vector<std::int64_t> booked_;
  std::optional<std::int64_t> revisited_;

  std::int64_t step_ = 0;
  std::int64_t recordings_ = 0;
  std::int64_t queries_ = 0;
  std::int64_t queries_before_step_ = 0;
  std::vector<trace::FrameId> tapes_of_step_;
  std::vector<bool> seen_frames_;

  std::int64_t query_bytes_ = 0;
  std::int64_t latest_query_bytes_ = 0;  // of the whole Trace, when that query ended
  std::int64_t first_bytes_ = 0;         // when the first step was watched
  std::int64_t recording_since_ = 0;
  std::int64_t window_step_ = 0;  // when the latest window was opened, which may prolong another
  std::int64_t window_bytes_ = 0;
  bool wants_window_ = false;
  std::int64_t sample_origin_ = 0;
  std::int64_t next_sample_ = 0;
};

}  // namespace whygrad::autodiff
