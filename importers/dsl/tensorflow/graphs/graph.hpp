#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "importers/dsl/runtime/call_path.hpp"
#include "importers/dsl/runtime/stage.hpp"
#include "importers/dsl/tensorflow/graphs/symbols.hpp"

// The engine's ops compute at once and cannot be run again, so a graph lists the calls that cause them. Its
// operands and results are patterns: ordinary values, with symbols for what differs from call to call.
namespace whygrad::dsl {

struct Callback;
class FrozenValues;
class Tracer;

struct Step {
  enum class Outcome : std::uint8_t {
    completed,
    failed,     // after it had called back, and what the program did there stays in the graph
    abandoned,  // it failed too, and is kept only while the error ends the whole trace
  };

  Values operands;
  GraphBuilder::Work work;
  Value result;
  std::vector<Callback> callbacks;
  CallPath::Place place;
  std::optional<tensor::Seeds::GraphStep> seeds;  // if it draws random numbers
  Outcome outcome = Outcome::completed;
  bool pure = false;      // it only computes tensors from its operands
  bool constant = false;  // and they are the same in every call
};

struct Block {
  std::vector<Step> steps;
  Value result = Value::unset();  // unset if tracing failed before the end
};

// One call, by a step, of a function of the program. It shares the slots of the step's graph.
struct Callback {
  Value function;
  Value parameters;
  Block block;
};

// A function, a branch, or a loop's test or body.
struct Graph {
  std::shared_ptr<const GraphLabel> label;
  std::size_t slots = 0;
  Value parameters;
  Block block;
};

// What the symbols of a graph stand for in one run of it.
struct Frame : std::enable_shared_from_this<Frame> {
  Frame(const Graph& graph, std::shared_ptr<Frame> outer)
      : label(graph.label), parent(std::move(outer)), slots(graph.slots) {}

  // Null if the symbol is out of scope.
  Value* find(const Symbol& symbol);
  // The pattern with values in place of its symbols. Throws if one is out of scope.
  Value resolve(const Value& pattern);
  Values resolve(const Values& patterns);
  // Gives the pattern's symbols the values that stand in their places in `actual`.
  void store(const Value& pattern, const Value& actual);
  // An op failed, which matters only if these results of it are used.
  void store_error(const Value& pattern, const Error& error, trace::FrameId fault);

  const std::shared_ptr<const GraphLabel> label;
  const std::shared_ptr<Frame> parent;
  Values slots;
};

// Whether what the trace saw of `pattern`, which is all but the contents of its symbols, holds for `actual`.
bool fits(const Value& pattern, const Value& actual);

// `frame` is where it was used, or null outside any graph.
Error out_of_scope(const Value& symbol, const Frame* frame);

// What tracing a graph and running one have in common.
class GraphStage : public Stage {
 public:
  std::shared_ptr<Frame> frame;
  FrozenValues* frozen = nullptr;
  Tracer* tracer = nullptr;  // whose dry run this is, or is a part of
};

// Each is null outside a graph.
inline GraphStage* current_stage() { return static_cast<GraphStage*>(Execution::current().stage); }
inline std::shared_ptr<Frame> current_frame() {
  return current_stage() != nullptr ? current_stage()->frame : nullptr;
}

}  // namespace whygrad::dsl
