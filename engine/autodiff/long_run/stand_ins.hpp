#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "engine/autodiff/tensor.hpp"

namespace whygrad::autodiff {

struct RunState;
struct VariableState;

// Gives what was made while nothing was traced a place in the Trace, once that needs it. A tensor of a
// watched step enters as a constant, and a variable as a version that was written from nowhere.
class StandIns {
 public:
  explicit StandIns(RunState& run) : run_(run) {}

  // The two ends of a stretch of watched steps.
  void suspend();
  void resume();

  // A variable's current version is not in the Trace.
  void lost_track_of(Key variable) { stale_variables_.push_back(variable); }
  void update_variables();

  // `x` with an id. It comes back as it is if it has one, or if the engine made it out of the program's
  // sight.
  Tensor traced(const Tensor& x);
  // The same, wherever `x` is from.
  trace::ValueId require_id(const Tensor& x);
  bool is_stand_in(trace::ValueId value) const;

 private:
  bool was_watched(Key key) const;
  Tensor stand_in_for(const Tensor& x);
  void update(VariableState& variable);

  RunState& run_;
  std::vector<Key> edges_;  // the first key of each stretch, and the first after it
  std::unordered_map<Key, trace::ValueId> known_;
  std::vector<Key> stale_variables_;
};

}  // namespace whygrad::autodiff
