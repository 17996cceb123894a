#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/trace/backward_steps.hpp"
#include "engine/trace/ids.hpp"
#include "engine/trace/stats.hpp"

// The backward half of a Trace: what was asked, what came back and what was done with it.
namespace whygrad::trace {

// PyTorch's autograd is one persistent tape, which listens while grad mode is on.
struct Tape {
  FrameId frame = FrameId::none;
  bool persistent = false;
  bool watches_variables = true;  // trainable variables need no Watch
};

// `tape.watch`, or a change of `requires_grad`. On a version of a variable it holds for all versions.
struct Watch {
  TapeId tape = TapeId::none;
  ValueId value = ValueId::none;
  bool on = true;
  FrameId frame = FrameId::none;
  Moment moment{};
};

// The user's code stopped a tape from listening: `stop_recording`, `no_grad`, `set_grad_enabled(False)`.
struct Pause {
  TapeId tape = TapeId::none;
  Symbol call = Symbol::empty;
  FrameId frame = FrameId::none;
  Moment moment{};
};

struct Source {
  ValueId value = ValueId::none;  // for a variable, its version at the time of the query
  Symbol name = Symbol::empty;    // as the query's arguments spell it, if that is a better name
  std::optional<Stats> gradient;  // as the program got it: empty for None, zeros under `zero_filled`
  Shape gradient_shape;           // differs from the source's in a Jacobian
  std::vector<double> elements;   // row-major; engine runs only, up to max_kept_elements
};

// Why a query raised, as far as the producer can tell.
enum class QueryFault : std::uint8_t {
  other,
  no_gradient_rule,   // `node` is the op
  tape_used_up,       // or, in PyTorch, the graph was freed; `node` is the op that found it so
  modified_in_place,  // `node` is the op whose saved tensor was overwritten
  not_connected,      // PyTorch raises where TensorFlow gives None: no `grad_fn`, an unused input
};

struct QueryError {
  std::string type;  // the exception's class
  std::string message;
  QueryFault fault = QueryFault::other;
  NodeId node = NodeId::none;
  std::optional<Shape> shape;  // of the tensor that was modified in place
};

enum class QueryKind : std::uint8_t {
  named,     // names its sources: `tape.gradient`, `tf.gradients`, `autograd.grad`
  backward,  // PyTorch's `backward()`: `sources` lists the leaves that it reached
  probe,     // asked by whygrad's user rather than by the program
};

// Queries stand in the order in which they ended.
struct Query {
  QueryKind kind = QueryKind::named;
  TapeId tape = TapeId::none;  // none: everything counts as watched and recorded
  FrameId frame = FrameId::none;
  Moment moment{};             // when it began
  std::int64_t step = 0;       // the training step, from 0: optimizer steps so far, or this line's repeats
  bool zero_filled = false;    // `unconnected_gradients=ZERO`, `materialize_grads`
  bool allows_unused = false;  // the program said that it expects None: `allow_unused`
  bool measured = true;        // false for a probe of a recorded trace, which can tell connectivity only
  // A graph gives zeros in place of None to what feeds only another of its results, or a branch not taken.
  bool crossed_graph = false;    // the backward pass went through a call of a compiled function
  bool crossed_branch = false;   // or through a conditional or a loop of a graph
  double loss_scale = 1;         // the gradients of its sources and steps were multiplied by this
  std::vector<ValueId> targets;  // empty where a long run kept only the sources' statistics
  std::vector<ValueId> seeds;    // `output_gradients`, one per target or none at all
  std::vector<Source> sources;
  BackwardSteps steps;  // in the order run
  std::optional<QueryError> error;
};

// What an optimizer was given, which tells the sources of a `backward()` even if no step is ever taken.
struct OptimizerSetup {
  std::uint32_t optimizer = 0;  // as in OptimizerStep
  FrameId frame = FrameId::none;
  std::vector<VariableId> variables;
};

struct HeldVariable {
  VariableId variable = VariableId::none;
  bool trainable = true;          // at this step
  std::optional<Stats> gradient;  // what the step received; empty for None
  bool stale = false;             // an earlier step used this gradient, and it was not cleared since
};

// Long runs keep only some of their steps.
struct OptimizerStep {
  std::uint32_t optimizer = 0;  // tells optimizers apart
  Symbol type = Symbol::empty;
  FrameId created = FrameId::none;
  FrameId frame = FrameId::none;
  Moment moment{};
  std::int64_t step = 0;  // how many this optimizer took before
  std::vector<HeldVariable> variables;
};

// The user's own code looked at a tensor's `.grad`.
struct GradientRead {
  ValueId value = ValueId::none;
  std::optional<Stats> gradient;
  FrameId frame = FrameId::none;
  Moment moment{};
  bool expects_none = false;  // it stands in an assertion that holds for None
};

// The program found its loss non-finite, and did not differentiate it.
struct SkippedLoss {
  std::int64_t step = 0;
  FrameId frame = FrameId::none;  // where it tested the loss, or raised
  ValueId value = ValueId::none;  // none unless its ops were recorded or rebuilt
};

// What a number did within a span of steps.
struct Extremes {
  std::optional<double> low;  // these three cover the finite readings, and are empty if there was none
  std::optional<double> high;
  std::optional<std::int64_t> peak_step;  // where `high` was
  std::int64_t non_finite = 0;            // how many readings were not finite
};

struct NormExtremes {
  VariableId variable = VariableId::none;
  Extremes norm;  // L2, without the loss scale
};

// The loss and the gradient norms of one query line, over steps that need not have been kept as queries.
struct HistorySpan {
  FrameId frame = FrameId::none;
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::optional<Extremes> loss;  // empty if the target is no scalar
  std::vector<NormExtremes> norms;
};

}  // namespace whygrad::trace
