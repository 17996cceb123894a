#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "engine/autodiff/tensor.hpp"
#include "engine/trace/trace.hpp"

namespace whygrad::autodiff {

// Tells the Trace which scalars the program reads while nothing is traced. A term that is logged in every
// hundredth step would otherwise look as if nothing used it.
class ScalarReads {
 public:
  explicit ScalarReads(trace::Trace& trace) : trace_(trace) {}

  // A tape heard it being made in a watched step.
  void made(const Tensor& scalar, trace::FrameId frame);
  void read(const Tensor& x);
  // Only reads that a later step follows count, since a look at the last value alone is no logging.
  void end_step();

 private:
  trace::Trace& trace_;
  std::unordered_map<Key, trace::FrameId> unread_;  // of this step, from places not known to be read
  std::vector<trace::FrameId> read_in_step_;
  std::unordered_set<trace::FrameId> read_frames_;
  std::unordered_set<trace::ValueId> read_values_;
};

}  // namespace whygrad::autodiff
