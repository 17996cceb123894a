#pragma once

#include <vector>

#include "engine/trace/ids.hpp"
#include "engine/trace/stats.hpp"

// In these, `step` is a position in Trace::optimizer_steps.
namespace whygrad::trace {

// Backward passes of one line, all of whose gradients were cleared before a step.
struct DiscardedPasses {
  std::size_t step = 0;
  FrameId frame = FrameId::none;
  FrameId cleared = FrameId::none;
  std::int64_t count = 1;
  QueryId query = QueryId::none;  // one of them, if it was recorded op by op
  bool line_is_used = false;      // a step has used another pass of this line
  bool taken = false;             // a library read the gradients, or the program put others in their place
  bool hooked = false;            // the program has hooks, which see a gradient that no step uses
};

// Another optimizer has used it. What it left in this step's gradients was not cleared before their own pass.
struct ReusedPass {
  std::size_t step = 0;
  QueryId query = QueryId::none;
};

// The variables, stepped by no optimizer so far, whose `.grad` was not empty when a pass added to it.
struct CarriedGradients {
  QueryId query = QueryId::none;
  std::vector<VariableId> variables;
};

// The norm of `.grad` after a pass that was recorded op by op, where that is not what the pass sent: passes
// add up, and ranks average. A watched pass and the history know only `.grad`.
struct GradientTotals {
  QueryId query = QueryId::none;
  std::vector<VariableId> variables;
  std::vector<double> norms;  // without the loss scale
};

enum class StageKind : std::uint8_t {
  backward,
  edit,     // whatever else the program did to the gradients, which may be nothing
  clip,     // by the framework's own function
  unscale,  // by a loss scaler
};

struct ScalingStage {
  StageKind kind = StageKind::backward;
  FrameId frame = FrameId::none;
  Stats gradient;          // the step's gradients taken together, after this stage
  double scale = 1;        // what a `backward` multiplied by. What an `unscale` divides by, if that is stated
  bool by_scaler = false;  // else the scale is a constant of the program's own
};

// The way of a step's gradients, where a loss scale is involved.
struct GradientScaling {
  std::size_t step = 0;
  std::vector<ScalingStage> stages;
};

// A wrapper that averages the gradients of a model's replicas.
struct DataParallel {
  Symbol type = Symbol::empty;  // as in the scopes of its calls
  FrameId frame = FrameId::none;
  std::vector<int> ranks;
  std::vector<VariableId> variables;  // those that it averages
  std::vector<VariableId> frozen;     // those that it left out for requiring no gradient
  std::vector<VariableId> ignored;    // those that it was told to leave out
};

// The state of a wrapper at a step.
struct ReplicaStep {
  std::size_t step = 0;
  std::size_t wrapper = 0;
  bool paused = false;         // its latest call did not prepare for averaging
  bool own_reduction = false;  // the program has replaced its averaging
  bool rewritten = false;      // the weights have changed between two steps, at any time so far
};

// What became of gradients between the backward pass and the step.
struct GradientUse {
  std::vector<DiscardedPasses> discards;
  std::vector<ReusedPass> reused;
  std::vector<CarriedGradients> carried;
  std::vector<GradientTotals> totals;
  std::vector<GradientScaling> scalings;
  std::vector<DataParallel> wrappers;
  std::vector<ReplicaStep> replica_steps;
};

}  // namespace whygrad::trace
