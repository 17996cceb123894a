#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library.hpp"

// How the runtime and the interpreter take part in tracing a graph. tensorflow/graphs implements it.
namespace whygrad::dsl {

// `tf.cond`, `tf.switch_case`, or an `if` on a tensor. Every branch gives one value for each result.
struct GraphChoice {
  Value selector;  // true picks the first branch, and false the second
  std::vector<std::function<Values()>> branches{};
  std::vector<std::string> names{};  // of the results, if AutoGraph knows them
  bool by_position = false;          // the selector is an integer, and picks the last branch if out of range
};

// `tf.while_loop`, `tf.map_fn`, or a `while` or `for` on tensors.
struct GraphLoop {
  std::string name;                     // in the Trace
  const trace::Span* header = nullptr;  // of a statement; by default, the call
  Values initial;                       // the loop variables; unset for one that is not yet defined
  std::vector<std::string> names;       // theirs, if AutoGraph knows them
  Values invariants;                    // a shape or None for each, or empty
  Value iterable = Value::unset();      // a nest of tensors, whose rows it takes; a dataset; an iterator
  Value most_passes;
  std::function<Value(const Values& state)> test;  // may be empty
  // Gives the next state. One more value after that is stacked over the passes, and ends the loop's result.
  std::function<Values(const Values& state, const Value& element)> body;
  bool vectorized = false;  // TensorFlow has no loop here, so gradients are those of eager code
};

// A Python value that tracing read, and thereby froze.
struct PythonRead {
  const void* expression = nullptr;
  const void* owner = nullptr;  // the object, container or cell
  std::string name;             // `warmup`, `self.beta`
  Value value;
  std::function<Value()> read_again;  // runs none of the program's code; unset if it is gone
};

class GraphBuilder {
 public:
  using Work = std::function<Value(const Values& operands)>;

  struct NativeCall {
    const Native& native;
    std::string_view spelling;
    Convention convention;
    Work work;
  };

  virtual ~GraphBuilder() = default;

  // An operator or an index, as a step of the graph.
  virtual Value operate(Values operands, Work work) = 0;
  // A step that every call runs, whether or not its results are used.
  virtual Value add_effect(Values operands, Work work) = 0;
  // Decides whether it is a step or plain Python.
  virtual Value call_native(const NativeCall& call, Values arguments) = 0;
  virtual Values choose(const GraphChoice& choice) = 0;
  virtual Values repeat(const GraphLoop& loop) = 0;
  // Traces `work` into a graph that is thrown away, to see whether it gives a tensor.
  virtual Value try_out(const std::function<Value()>& work) = 0;

  // A name came to hold a tensor of the graph.
  virtual void bind(trace::Symbol name, const Value& tensor) = 0;
  virtual void note(PythonRead read) = 0;

  bool autograph = false;          // whether it converts the function that is running
  bool autograph_enabled = false;  // as `tf.map_fn` and its like ask, even where they are called unconverted
  // AutoGraph follows only the calls that are written out: not into a property, an operator or `map`.
  bool in_written_call = true;
};

// A graph that is being traced or run.
class Stage {
 public:
  virtual ~Stage() = default;

  // Null unless the program's own code is running now, to be traced.
  virtual GraphBuilder* builder() = 0;
  // For a function of the program that a step calls. Unset if it is to run as it always does.
  virtual Value call_back(const Value& function, const Arguments& arguments) = 0;
};

inline GraphBuilder* graph_builder(Execution& execution = Execution::current()) {
  return execution.stage != nullptr ? execution.stage->builder() : nullptr;
}

// "Using a symbolic `tf.Tensor` as a Python `bool` is not allowed", where `use` is the part before "is".
inline Error not_allowed_in_graph(const std::string& use) {
  return Error("OperatorNotAllowedInGraphError", use + " is not allowed.",
               "a traced tensor has no value yet: use `tf.cond`, `tf.where` or `tf.unstack`")
      .provoked_by(tensor::Provocation::value_in_graph);
}

}  // namespace whygrad::dsl
