#include "engine/autodiff/long_run/schedule.hpp"

#include <algorithm>
#include <utility>

#include "engine/autodiff/long_run/allowance.hpp"
#include "engine/autodiff/long_run/scalar_reads.hpp"
#include "engine/autodiff/long_run/stand_ins.hpp"
#include "engine/autodiff/recording.hpp"
#include "engine/autodiff/request_server.hpp"
#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {
namespace {

constexpr std::int64_t least_window_steps = 3;
constexpr std::int64_t most_window_steps = 12;  // while they take less than this share of `recorded_bytes`:
constexpr std::int64_t windows_in_recorded_bytes = 32;
constexpr std::int64_t first_sample_interval = 32;
constexpr std::size_t most_revisits = 3;  // and one for a failure

}  // namespace

Schedule::Schedule(RunState& run, std::vector<std::int64_t> booked) : run_(run), booked_(std::move(booked)) {}

bool Schedule::shows_causes() const { return !run_.watching && (!is_long() || step_ > recording_since_); }

void Schedule::begin_pass(LoopState& loop) {
  if (run_.tracing != Tracing::on) return;
  loop.took_step = loop.passes > 0 && recordings_ > loop.recordings && queries_ > loop.queries;
  ++loop.passes;
  loop.recordings = recordings_;
  loop.queries = queries_;
  const bool ends_step = loop.took_step && queries_ > queries_before_step_ && may_end_step();
  if (ends_step) run_.allowance->end_step();
  run_.allowance->begin_pass(loop);
  if (ends_step) return next_step();
  // A loop without gradients, such as one that evaluates the trained model, has no step to end its window.
  if (is_long() && !run_.watching && bytes() - std::max(window_bytes_, latest_query_bytes_) > room() &&
      !is_booked(step_) && !is_booked(step_ + 1) && may_end_step())
    watch();
}

// For loops that do not announce their passes, such as those of a graph.
void Schedule::before_tape() {
  if (!may_end_step()) return;
  const trace::FrameId frame = run_.frame();
  const bool repeats = std::find(tapes_of_step_.begin(), tapes_of_step_.end(), frame) != tapes_of_step_.end();
  if (repeats && queries_ == queries_before_step_) return;
  if (repeats) {
    run_.allowance->end_step();
    next_step();
  }
  tapes_of_step_.push_back(frame);
  run_.watching ? saw_watched_op(frame) : saw_traced_op(frame);
}

void Schedule::count_query(std::int64_t bytes_kept) {
  ++queries_;
  query_bytes_ += bytes_kept;
  latest_query_bytes_ = bytes();
}

void Schedule::saw_traced_op(trace::FrameId frame) {
  if (frame == trace::FrameId::none) return;
  if (trace::row(frame) >= seen_frames_.size()) seen_frames_.resize(2 * trace::row(frame) + 1);
  seen_frames_[trace::row(frame)] = true;
}

void Schedule::saw_watched_op(trace::FrameId frame) {
  if (frame == trace::FrameId::none ||
      (trace::row(frame) < seen_frames_.size() && seen_frames_[trace::row(frame)]))
    return;
  saw_traced_op(frame);
  if (is_at_rest() && has_room()) return open_window();
  want_window();
}

void Schedule::restart_samples() {
  sample_origin_ = step_;
  next_sample_ = step_ + first_sample_interval;
}

void Schedule::revisit() {
  if (booked_.size() < most_revisits) return revisit_failure();
  want_window();
}

void Schedule::revisit_failure() {
  if (!revisited_ && !is_booked(step_) && booked_.size() <= most_revisits) revisited_ = step_;
}

// Only here can recording start or stop without leaving a tape or a backward pass half seen.
bool Schedule::is_at_rest() const {
  return run_.tracing == Tracing::on && run_.running_queries == 0 && run_.enclosure == nullptr &&
         run_.variables_read == nullptr &&
         std::all_of(run_.listeners.begin(), run_.listeners.end(),
                     [](const Recording* listener) { return listener->id() == trace::TapeId::none; });
}

// Work that is done aside hides the tapes that are open around it.
bool Schedule::may_end_step() const { return run_.asides == 0 && is_at_rest(); }

bool Schedule::is_booked(std::int64_t step) const {
  return std::find(booked_.begin(), booked_.end(), step) != booked_.end();
}

// A small `recorded_bytes` starts the watching early, and leaves the windows as they are.
std::int64_t Schedule::room() const {
  return std::max(run_.limits.recorded_bytes, trace::Limits().recorded_bytes);
}

bool Schedule::has_room() const { return (bytes() - first_bytes_) / 2 < std::max(room(), first_bytes_); }

bool Schedule::window_is_complete() const {
  const std::int64_t steps = step_ - window_step_;
  if (steps < least_window_steps) return false;
  if (!is_long()) return bytes() > run_.limits.recorded_bytes;
  return steps >= most_window_steps ||
         bytes() - window_bytes_ > run_.limits.recorded_bytes / windows_in_recorded_bytes;
}

// An estimate, which is the same on every machine.
std::int64_t Schedule::bytes() const {
  const trace::Trace& trace = run_.trace;
  return query_bytes_ + 64 * std::ssize(trace.nodes) + 96 * std::ssize(trace.values) +
         32 * std::ssize(trace.scopes) + 16 * std::ssize(trace.bindings);
}

void Schedule::next_step() {
  if (revisited_) throw tensor::Refusal("CancelledError", "the run starts again, to record an earlier step");
  run_.allowance->require_another_step();
  run_.scalar_reads->end_step();
  ++step_;
  queries_before_step_ = queries_;
  tapes_of_step_.clear();

  bool is_wanted = std::exchange(wants_window_, false);
  if (step_ >= next_sample_) {
    is_wanted = true;
    next_sample_ = step_ + std::max(step_ - sample_origin_, first_sample_interval);
  }
  if (is_booked(step_) || is_booked(step_ + 1) || (is_long() && is_wanted && has_room()))
    return open_window();
  if (!run_.watching && window_is_complete()) watch();
}

void Schedule::open_window() {
  window_step_ = step_;
  window_bytes_ = bytes();
  if (!std::exchange(run_.watching, false)) return;
  recording_since_ = step_;
  run_.stand_ins->resume();
}

void Schedule::watch() {
  if (!is_long()) {
    // Later ids depend on the steps that are booked, which an abandoned run does not know yet.
    if (run_.requests && run_.requests->is_done())
      throw tensor::Refusal("CancelledError", "the request has been answered");
    first_bytes_ = bytes();
  }
  run_.stand_ins->suspend();
  run_.watching = true;
}

}  // namespace whygrad::autodiff
