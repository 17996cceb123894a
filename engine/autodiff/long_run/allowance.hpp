#pragma once

#include <cstdint>

#include "engine/autodiff/context.hpp"

namespace whygrad::autodiff {

// Holds a run to its limits on ops and steps. These exist to bound memory and to end what would never end. A
// watched training step takes no memory, so in a loop that has an end it is charged a tenth.
class Allowance {
 public:
  explicit Allowance(RunState& run) : run_(run) {}

  // These two throw a Refusal past the limit.
  void count_op();
  void count_backward_step();
  // Such as an optimizer's. Only an open-ended loop pays for it.
  void count_unrecorded_op() { ++unrecorded_ops_; }
  // Takes all that the interpreter has counted so far.
  bool allows_steps(std::int64_t total);
  std::int64_t ops() const { return spent_.ops; }

  void end_step();
  // Throws a Refusal if the loop seems endless.
  void begin_pass(LoopState& loop);
  // Throws a Refusal that says how far training got, if a long run cannot afford another step like the last.
  void require_another_step() const;
  bool cuts_short(const LoopState& loop) const;

 private:
  RunState& run_;
  Effort spent_;
  Effort forgiven_;
  Effort before_step_;
  Effort last_step_;
  std::int64_t unrecorded_ops_ = 0;  // in this step
  double arithmetic_before_step_ = 0;
  double last_step_arithmetic_ = 0;
  bool is_open_ended_ = false;  // the latest step may be followed by others for ever
};

}  // namespace whygrad::autodiff
