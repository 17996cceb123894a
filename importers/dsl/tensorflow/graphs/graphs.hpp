#pragma once

#include <functional>
#include <string>

#include "importers/dsl/runtime/value.hpp"

// Compiled functions, as the rest of the library sees them.
//
// A function is traced once for each signature: its Python runs, and whatever computes with tensors becomes a
// step of a graph. Every call, the first too, then runs the steps. What native code has to know:
//
// - A function, method or property below `tf` or `keras` is one step, and so is an operator. It only ever
//   sees ordinary tensors. Any other native code that runs ops for a program must go through `call_as_step`.
// - While tracing, a step has a dry run on example values, to learn the structure, dtypes and shapes of its
//   result. That is a rehearsal: unseen by the Trace, with writes to variables undone. State that each call
//   advances therefore belongs in a variable. Other objects may be changed, as a layer's losses are.
// - A step that neither runs an op nor touches a tensor of the graph is dropped, and its result stays as it
//   was: `model.trainable_variables`.
// - A function of the program that a step calls, such as a layer's `call`, is traced during the dry run. On
//   later runs its steps stand in for it.
// - Work that happens once, such as building a layer or an optimizer, goes inside `autodiff::lasting`. It
//   then runs eagerly and for real, even in a dry run.
namespace whygrad::dsl {

struct CompileOptions {
  Value input_signature;  // None, or a sequence of `tf.TensorSpec` and nests of them
  bool autograph = true;
  bool reduce_retracing = false;
  bool varying_batch = false;  // the first dimension of each tensor argument is unknown, as under `fit`
};

// `tf.function(callable)`. Keep the result, since it holds the traces.
Value compile_function(const Value& callable, CompileOptions options = {});

// `not tf.executing_eagerly()`: a graph is being traced or run.
bool in_graph();

// Whether this rehearsal is a step's dry run, whose result must have the structure of the real one.
bool in_dry_run();

// `work(arguments)`, as one step if a graph is being traced. The graph keeps `work`, which must therefore own
// what it uses. As Keras does, it needs to know the ranks of its tensors, unless it `takes_any_rank`.
Value call_as_step(Arguments arguments, std::function<Value(Arguments)> work, bool takes_any_rank = false);

// Keras hangs masks and logits on tensors. What enters or leaves a graph is another tensor, without them.
void drop_at_graph_boundaries(bool (*has_notes)(const Tensor&));

// For a decorator of `wrapped` that makes steps of its own. When a step calls it, as a layer calls its
// activation, `body` is traced like a function of the program.
std::function<Value(Arguments)> as_program_function(const Value& wrapped,
                                                    std::function<Value(Arguments)> body);

// For a function of the program that a step keeps, and that is called after the step has ended. Pass the
// result among the step's arguments. It is traced when it is first called, and so is a function that it
// returns.
Value graph_closure(const Value& function, bool autograph = false);

// For a Python setting that a step reads, such as a layer's `trainable`. In a graph it gives what
// `owner.attribute` was when that was traced, and otherwise `now`.
Value frozen_setting(const Value& owner, const std::string& attribute, Value now);

}  // namespace whygrad::dsl
