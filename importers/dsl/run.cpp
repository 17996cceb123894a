#include "importers/dsl/run.hpp"

#include <new>
#include <optional>
#include <vector>

#include "engine/ops/catalog.hpp"
#include "engine/trace/input_error.hpp"
#include "importers/dsl/interpreter/evaluator.hpp"

// Null in a build without mimalloc.
extern "C" [[gnu::weak]] void mi_collect(bool force);

namespace whygrad::dsl {
namespace {

// Lists and strings get this share of the limit on tensors, on top of it.
constexpr std::int64_t tensor_bytes_per_object_byte = 8;
constexpr std::int64_t least_object_bytes = 1 << 20;

trace::FailureFault fault_of(const Error& error) {
  switch (error.provocation) {
    case tensor::Provocation::query:
      return trace::FailureFault::query;
    case tensor::Provocation::none_value:
      return trace::FailureFault::missing_gradient;
    case tensor::Provocation::non_finite:
      return trace::FailureFault::non_finite;
    case tensor::Provocation::invalid_values:
      return trace::FailureFault::invalid_values;
    case tensor::Provocation::not_a_variable:
      return trace::FailureFault::not_a_variable;
    case tensor::Provocation::value_in_graph:
      return trace::FailureFault::value_in_graph;
    case tensor::Provocation::variable_in_graph:
      return trace::FailureFault::variable_in_graph;
    case tensor::Provocation::escaped_graph:
      return trace::FailureFault::escaped_graph;
    case tensor::Provocation::engine_limit:
      return trace::FailureFault::engine_limit;
    case tensor::Provocation::other:
      break;
  }
  return trace::FailureFault::other;
}

// A queue that would wait for ever is the program's fault, and a cancellation is nobody's.
bool is_our_limit(const tensor::Refusal& refusal) {
  return refusal.provocation == tensor::Provocation::other && refusal.type != "TimeoutError" &&
         refusal.type != "CancelledError" && refusal.type != "KeyboardInterrupt";
}

// A large tape leaves holes in the heap of the model's thread, which has ended. This lets the analysis use
// them.
void reclaim_freed_memory(const trace::Trace& trace) {
  constexpr std::size_t least_nodes = 200'000;
  if (mi_collect != nullptr && trace.nodes.size() >= least_nodes) mi_collect(true);
}

void run_module(Module& module) {
  Execution& execution = module.execution;
  const auto fail = [&](const Error& error) {
    const trace::FrameId frame =
        execution.fault != trace::FrameId::none ? execution.fault : execution.frame();
    execution.trace.run.failure =
        trace::Failure{error.type, error.what(), error.help, frame, fault_of(error)};
  };
  const auto give_up = [&](const Error& error) {
    fail(error.provoked_by(tensor::Provocation::engine_limit));
  };
  try {
    module.run();
  } catch (const tensor::Refusal& refusal) {
    is_our_limit(refusal) ? give_up(refusal) : fail(refusal);
  } catch (const Error& error) {
    fail(error);
  } catch (const trace::InputError&) {
    throw;  // whether saved weights fit shows only once their model is built
  } catch (const std::bad_alloc&) {
    give_up({"MemoryError", "the machine ran out of memory", "make the model smaller"});
  } catch (const std::exception& error) {
    give_up({"InternalError", error.what(), "this is a fault in whygrad; please report it with the model"});
  }
}

// The engine's probes call the model's functions, so these stay alive until it has answered. After that the
// objects go first, since tapes need the context as they end.
class Run {
 public:
  Run(const Program& program, const RunOptions& options, const std::vector<std::int64_t>& booked_steps,
      trace::Trace& trace, const syntax::DeepStack& stack)
      : heap_(std::max(options.limits.tensor_bytes / tensor_bytes_per_object_byte, least_object_bytes)),
        context_(trace, ops::standard_registry(),
                 {options.limits, options.progress, options.request, booked_steps}),
        execution_(program, options, context_, heap_, stack) {}
  ~Run() { heap_.close(); }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  trace::Answers finish() {
    Module module(execution_);
    run_module(module);
    return context_.take_answers();
  }
  std::optional<std::int64_t> step_to_revisit() { return context_.step_to_revisit(); }

 private:
  Heap heap_;
  autodiff::Context context_;
  Execution execution_;
};

}  // namespace

RunResult run(const Program& program, const RunOptions& options) {
  std::vector<std::int64_t> booked_steps;
  while (true) {
    RunResult result;
    result.trace.run.producer = "whygrad engine";
    std::optional<std::int64_t> revisited;
    syntax::DeepStack::run([&](const syntax::DeepStack& stack) {
      Run attempt(program, options, booked_steps, result.trace, stack);
      result.answers = attempt.finish();
      revisited = attempt.step_to_revisit();
    });
    reclaim_freed_memory(result.trace);
    if (!revisited) return result;
    booked_steps.push_back(*revisited);
  }
}

}  // namespace whygrad::dsl
