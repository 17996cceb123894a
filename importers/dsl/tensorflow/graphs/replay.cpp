#include "importers/dsl/tensorflow/graphs/replay.hpp"

#include <algorithm>
#include <utility>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/junction.hpp"
#include "engine/ops/conversion.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/tensorflow/graphs/examples.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"
#include "importers/dsl/tensorflow/graphs/tracer.hpp"
#include "importers/dsl/tensorflow/tensor_arrays.hpp"

namespace whygrad::dsl {
namespace {

using TensorTest = bool (*)(const Tensor&);

TensorTest& notes_test() {
  static TensorTest test = [](const Tensor&) { return false; };
  return test;
}

// With copies of the tensors that have notes, or were made before `first_key`.
Value across_boundary(const Value& structure, autodiff::Key first_key = 0) {
  const auto needs_copy = [first_key](const Value& leaf) {
    return leaf.is(Kind::tensor) && leaf.as<TensorObject>() != nullptr &&
           (leaf.tensor().key() < first_key || notes_test()(leaf.tensor()));
  };
  return map_leaves(structure, [&](const Value& leaf) {
    if (!needs_copy(leaf)) return leaf;
    const OpGuard op("");
    return Value(ops::identity(leaf.tensor()));
  });
}

class Replay final : public GraphStage {
 public:
  Replay(const Graph& graph, std::shared_ptr<Frame> parent, FrozenValues* own_frozen) {
    const GraphStage* outer = current_stage();
    frame = std::make_shared<Frame>(graph, std::move(parent));
    frozen = own_frozen != nullptr || outer == nullptr ? own_frozen : outer->frozen;
    tracer = outer != nullptr && in_dry_run() ? outer->tracer : nullptr;
  }

  // A gradient function may keep the frame, and a tape in the frame may keep that function.
  ~Replay() override {
    if (frame.use_count() == 1) return;
    for (Value& slot : frame->slots) {
      if (slot.is(Kind::other)) slot = Value();
    }
  }
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  Value run(const Block& block) {
    CallPath path(execution_);
    for (const Step& step : block.steps) {
      execution_.step();
      path.go_to(step.place);
      perform(step);
    }
    if (!block.result.is_set()) throw Error("RuntimeError", "tracing failed here");
    path.go_back();
    return frame->resolve(block.result);
  }

  GraphBuilder* builder() override { return nullptr; }

  Value call_back(const Value& function, const Arguments& arguments) override {
    if (running_ == nullptr || autodiff::asides() != asides_ ||
        execution_.context.rehearsing() != rehearsing_)
      return Value::unset();
    const DepthGuard depth(execution_);
    const Value given = packed_arguments(arguments);
    const Callback& callback = next_callback(function, given);
    frame->store(callback.parameters, given);
    return run(callback.block);
  }

 private:
  struct Running {
    const Step& step;
    std::size_t next_callback = 0;
  };

  // In the order of the trace. A step may call more often than it did then, as for a longer sequence.
  const Callback& next_callback(const Value& function, const Value& given) {
    const std::vector<Callback>& callbacks = running_->step.callbacks;
    const auto matches = [&](const Callback& callback) {
      return callback.function.object() == function.object() && fits(callback.parameters, given);
    };
    const auto next = callbacks.begin() + static_cast<std::ptrdiff_t>(running_->next_callback);
    if (const auto found = std::find_if(next, callbacks.end(), matches); found != callbacks.end()) {
      running_->next_callback = static_cast<std::size_t>(found - callbacks.begin()) + 1;
      return *found;
    }
    const auto earlier = std::find_if(callbacks.rbegin(), callbacks.rend(), matches);
    if (earlier != callbacks.rend()) return *earlier;
    throw unsupported(fmt::format("a compiled function that calls `{}` otherwise than when it was traced",
                                  name_of_function(function)));
  }

  Value work_on(const Step& step, const Values& operands) {
    Running running{step};
    const autodiff::Guard<Running*> inside(running_, &running);
    // A dry run leaves the step's own streams where they are.
    const autodiff::Guard<std::optional<tensor::Seeds::GraphStep>> seeds(
        execution_.context.seeds().graph_step,
        tracer != nullptr && step.seeds ? std::optional(tensor::Seeds::GraphStep{}) : step.seeds);
    if (tracer == nullptr) return step.work(operands);
    Value result = run_on_examples(*tracer, step, operands);
    tracer->shapes->note(step, operands, result);
    return result;
  }

  void complete(const Step& step) {
    const Value result = work_on(step, frame->resolve(step.operands));
    if (!fits(step.result, result)) {
      throw unsupported(
          "a compiled function in which this gives another kind of result than when it was traced");
    }
    frame->store(step.result, result);
  }

  void perform(const Step& step) {
    if (step.outcome != Step::Outcome::completed) {
      attempt([&] { work_on(step, frame->resolve(step.operands)); });
      return;
    }
    try {
      complete(step);
    } catch (const Error& error) {
      if (!step.pure || tracer != nullptr || error.type != "InvalidArgumentError" ||
          error.provocation == tensor::Provocation::non_finite)
        throw;
      const trace::FrameId fault = std::exchange(execution_.fault, trace::FrameId::none);
      frame->store_error(step.result, error,
                         fault != trace::FrameId::none || rehearsing_ ? fault : execution_.frame());
    }
  }

  Execution& execution_ = Execution::current();
  // The engine and Keras also call the program's functions for ends of their own, which are no part of a
  // graph.
  const int asides_ = autodiff::asides();
  const bool rehearsing_ = execution_.context.rehearsing();
  Running* running_ = nullptr;
};

}  // namespace

void drop_at_graph_boundaries(bool (*has_notes)(const Tensor&)) { notes_test() = has_notes; }

Tensors tensors_within(const Value& structure) {
  Tensors tensors;
  for_each_leaf(structure, [&](const Value& leaf) {
    if (leaf.is_framework_tensor()) tensors.push_back(leaf.tensor());
    if (const auto* array = leaf.is(Kind::other) ? leaf.as<TensorArray>() : nullptr)
      array->add_written(tensors);
  });
  return tensors;
}

Value run_graph(const Graph& graph, const Value& arguments, std::shared_ptr<Frame> parent,
                FrozenValues* frozen) {
  Execution& execution = Execution::current();
  execution.check_stack();
  const Value entering =
      graph.label->kind == GraphLabel::Kind::closure ? arguments : across_boundary(arguments);
  Replay replay(graph, std::move(parent), frozen);
  const autodiff::Guard<Stage*> staged(execution.stage, &replay);
  replay.frame->store(graph.parameters, entering);
  return replay.run(graph.block);
}

Value joined_results(const Value& results, autodiff::Key first_key, const Value& inputs, bool untaken) {
  Value own = across_boundary(results, first_key);
  autodiff::join(tensors_within(own), tensors_within(inputs),
                 untaken ? autodiff::Junction::branch : autodiff::Junction::graph);
  return own;
}

}  // namespace whygrad::dsl
