#pragma once

#include <vector>

#include "engine/trace/ids.hpp"
#include "engine/trace/interned_shape.hpp"
#include "engine/trace/small_vector.hpp"
#include "engine/trace/stats.hpp"
#include "engine/trace/table.hpp"

// The forward half of a Trace: all data flow, also what no tape saw.
namespace whygrad::trace {

enum class ScopeKind : std::uint8_t {
  function,
  layer,
  loop,  // holds one `iteration` per pass; recorders cannot see loops
  iteration,
  backward,  // ops run by a backward pass; `frame` is the query
};

// One entry into a group of ops. Calling a layer twice makes two scopes.
struct Scope {
  ScopeKind kind = ScopeKind::function;
  Symbol name = Symbol::empty;  // its own part of the path: `encoder`, `0`, `dense_1`; a pass needs none
  Symbol type = Symbol::empty;  // a layer's class
  ScopeId parent = ScopeId::none;
  FrameId frame = FrameId::none;     // the call, or the loop's header
  FrameId declared = FrameId::none;  // where the layer was constructed or the function defined
  std::uint32_t iteration = 0;
};

// What an input does to the gradient by its nature. Two more kinds of cut are not stated here, since they
// follow from other facts: a dtype that is not floating, and a tape that was not listening.
enum class Flow : std::uint8_t {
  differentiable,
  shape_only,        // `shape`, `zeros_like`: carries no data
  data,              // no cut of its own, as the gradient is gone already: host arithmetic, re-entry
  leaves_framework,  // a tensor becomes an array or a Python number
  state_write,       // into a variable, a dataset or a queue
  stop_gradient,
  non_differentiable,  // declared to have no gradient
  unregistered,        // the registry has no entry, so a query that needs it raises
};

struct Edge {
  ValueId from = ValueId::none;
  Flow flow = Flow::differentiable;
  bool inferred = false;  // deduced from names and order rather than observed
};

using Edges = SmallVector<Edge, 2>;

enum class Role : std::uint8_t {
  op,
  constant,  // data from nowhere: a literal, a random draw, a tensor first seen as an input
  variable,  // makes a variable's first version, fed by its initial value
  write,     // makes the next version of a variable, or of a dataset's or queue's state
  in_place,  // overwrites its first input; the output is that tensor's next version
  host,      // NumPy or Python arithmetic, and the step out to it
  custom,    // a function with its own gradient; the ops inside it do not feed its outputs
  gradient,  // stands for a whole backward pass: targets in, gradients out
};

struct Node {
  Symbol op = Symbol::empty;  // the framework's name: `AdjustContrastv2`, `relu`
  Symbol call =
      Symbol::empty;  // the user's, if known: `tf.image.adjust_contrast`, `np.mean`, `float`, `.item`
  Role role = Role::op;
  bool copy = false;     // the variable that it makes is a copy of its input
  bool adopts = false;   // the variable that it makes is its input itself, told to require a gradient
  bool capture = false;  // hands a tensor to a function that hides its use from the tapes outside
  ScopeId scope = ScopeId::none;
  // The innermost user frame. An op of a library layer with no user frame below `fit` has the layer's
  // construction, and an op run by a backward pass has its forward op's frame.
  FrameId frame = FrameId::none;
  TapeSetId listening = TapeSetId::empty;  // tapes that were open and not paused, watching an input or not
  Edges inputs;                            // in argument order
  IdRange<ValueId> outputs;                // always new values
};

enum class Domain : std::uint8_t { floating, integer, boolean, text };

enum class Home : std::uint8_t {
  framework,  // a tensor, or a version of a variable
  host,       // a NumPy array or a Python number
  state,      // the contents of a dataset, an iterator or a queue
};

// Values never change. Ops read a variable's current version directly, with no node for the read.
struct Value {
  NodeId producer = NodeId::none;
  Symbol name = Symbol::empty;  // the first name that the user's code gave it
  Symbol dtype = Symbol::empty;
  Domain domain = Domain::floating;
  Home home = Home::framework;
  VariableId variable = VariableId::none;  // set if this is a version of one
  InternedShape shape;
  Stats stats;
};

// In PyTorch: a parameter, or any other leaf that requires a gradient.
struct Variable {
  Symbol name = Symbol::empty;    // `w`, `encoder.layer.0.weight`; if empty, its first version's name serves
  FrameId frame = FrameId::none;  // where it, or the layer that owns it, was constructed
  bool trainable = true;          // at creation; a Watch tells of later changes
  bool parameter = true;          // false for a plain PyTorch tensor that requires a gradient
};

// A name came to hold a value. An element counts as a name too: `weights[0]`.
struct Binding {
  Symbol name = Symbol::empty;
  ValueId value = ValueId::none;
  FrameId frame = FrameId::none;
  Moment moment{};
};

}  // namespace whygrad::trace
