#pragma once

#include <map>
#include <unordered_map>

#include "engine/autodiff/dry_run.hpp"
#include "importers/dsl/tensorflow/graphs/graph.hpp"
#include "importers/dsl/tensorflow/graphs/static_shapes.hpp"

namespace whygrad::dsl {

// Traces one function, with its branches and loops. While it lives, it is the Execution's stage.
class Tracer final : public GraphStage, public GraphBuilder {
 public:
  enum class Nature : std::uint8_t {
    op,         // computes from its operands; it may be repeated if it turns out to do no more
    object,     // native code with state of its own, such as a layer
    effect,     // kept even if it seems to do nothing, as `tf.print` does
    composite,  // runs other graphs
  };

  // What tracing a graph found out. The last two hold values as the enclosing graph names them.
  struct Traced {
    Value example;  // of its result
    Value sources;  // what the result's gradient would reach
    Value reads;    // every floating tensor from outside that it reads
  };

  // `parent` has the symbols that the function may close over.
  Tracer(std::shared_ptr<Frame> parent, FrozenValues& frozen_values, std::function<void()> making_variable);
  ~Tracer() override = default;
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  // Fills `graph` with what `body` does, when it is given symbols in place of `examples`. `names` has the
  // structure of those, or is None.
  Traced trace(Graph& graph, const Value& examples, const Value& names,
               const std::function<Value(const Value& parameters)>& body);
  // The same for a new branch or loop body, whose result's Python numbers and variables become tensors.
  Traced trace_inner(std::shared_ptr<Graph>& graph, GraphLabel::Kind kind, const Value& arguments,
                     const Value& examples, const std::function<Value(const Value& parameters)>& body);

  // Gives `work` a dry run, and keeps it if it belongs in the graph. Gives its result, with symbols.
  Value add_step(const Values& operands, Work work, Nature nature = Nature::object);
  // Keeps a step whose result is known to be like `example`.
  Value add_step_like(const Value& example, const Values& operands, Work work);
  // Keeps what there is of a graph whose tracing failed.
  void abandon(std::shared_ptr<const Graph> graph, const Value& arguments);
  // Runs ops on examples, without making a step of them.
  Value dry(const std::function<Value()>& work);
  // Copies of example tensors that tapes can tell from the originals, of the given types.
  Value placeholders(const Value& examples, const Value& types);
  // The static shape, for Python to use. A later call in which it does not hold is refused.
  StaticShape read_shape(const Value& tensor);

  // Most of Keras fails on a tensor of unknown rank, but not all, and the examples cannot show which.
  void require_known_ranks(const Value& operands);
  // For a `with` statement that changes how the graph is traced, which a `yield` must not leave open.
  void refuse_in_generator(std::string_view manager) const;

  GraphBuilder* builder() override;
  Value call_back(const Value& function, const Arguments& arguments) override;

  Value operate(Values operands, Work work) override;
  Value add_effect(Values operands, Work work) override;
  Value call_native(const NativeCall& call, Values arguments) override;  // natives.cpp
  Values choose(const GraphChoice& choice) override;                     // conditional.cpp
  Values repeat(const GraphLoop& loop) override;                         // loop.cpp
  Value try_out(const std::function<Value()>& work) override;
  void bind(trace::Symbol name, const Value& tensor) override;
  void note(PythonRead read) override;

  autodiff::DryRun dry_run;
  std::shared_ptr<StaticShapes> shapes;
  // Whether the examples are what the call really computes. They are not in a branch that it does not take.
  bool faithful = true;
  bool asks_gradients = false;     // of a tape, anywhere within
  bool uses_tf_gradients = false;  // so that every op has to be recorded

 private:
  struct OpenGraph {
    Graph& graph;
    std::map<std::string, int> names{};
    std::int64_t next_op_seed = 0;
  };
  struct OpenBlock {
    Block& block;
    CallPath path;
  };
  struct Running {
    Step& step;
    const Values& operands;
    bool callback_failed = false;
  };

  void record(Block& block, const std::function<Value()>& body);
  void keep(Step step, const Values& operands);
  Value run_dry(Step& step, const Values& operands, const Values& examples, Nature nature);
  Value new_symbol(const Value& example, std::string name);
  Value with_symbols(const Value& result, const std::string& name, bool from_symbols);
  Value named_here(const std::vector<autodiff::Key>& keys);

  Execution& execution_;
  int asides_;
  OpenGraph* graph_ = nullptr;
  OpenBlock* block_ = nullptr;
  Running* running_ = nullptr;
  std::unordered_map<autodiff::Key, Value> symbols_;  // by the key of their examples
  std::optional<autodiff::Guard<Stage*>> staged_;
};

// Null unless the program's own code is running now, to be traced.
inline Tracer* active_tracer() { return static_cast<Tracer*>(graph_builder()); }

// A tape, a `TensorArray`, a dataset or an iterator, for which a graph has a GraphObject.
bool is_made_by_each_call(const Value& leaf);

// Python numbers, strings, arrays and variables as tensors, by steps if a graph is being traced.
Value with_tensors(const Value& structure);

}  // namespace whygrad::dsl
