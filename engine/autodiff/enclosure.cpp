#include "engine/autodiff/enclosure.hpp"

#include <algorithm>

#include "engine/autodiff/junction.hpp"
#include "engine/autodiff/recording.hpp"
#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {

struct Enclosure {
  Key first_key;  // of the tensors made inside
  std::vector<const Recording*> outer_tapes;
  trace::FrameId frame;
  trace::Symbol call;
};

namespace {

Tensors fresh_copies(Tensors tensors) {
  for (Tensor& x : tensors) x = record("Identity", {x}, x.array(), pass_through, Reads::nothing);
  return tensors;
}

Tensor captured(RunState& run, const Enclosure& enclosure, const Tensor& x) {
  if (!x.is_variable() && x.key() >= enclosure.first_key) return x;
  std::vector<Recording*> outer_tapes = run.listeners;
  std::erase_if(outer_tapes, [&](const Recording* tape) {
    return std::count(enclosure.outer_tapes.begin(), enclosure.outer_tapes.end(), tape) == 0;
  });
  if (std::none_of(outer_tapes.begin(), outer_tapes.end(), [&](Recording* tape) {
        return tape->cares_about({&x, 1});
      }))
    return x;

  const Guard<std::vector<Recording*>> listeners(run.listeners, run.listeners);
  const Guard<trace::TapeSetId> listening(run.listening, run.listening);
  for (Recording* tape : outer_tapes) run.stop_listening(*tape);
  const FrameGuard frame(enclosure.frame);
  const CallGuard call(enclosure.call);
  Tensor captured = record("Capture", {x}, x.array(), pass_through, Reads::nothing);
  if (run.traced() && captured.id() != trace::ValueId::none)
    run.trace.nodes[run.trace.values[captured.id()].producer].capture = true;
  return captured;
}

// TensorFlow gives an input that is cut off inside a scalar 0, whatever its shape. Here it gets zeros of its
// own shape, so the ops before it cannot fail on that scalar as some of TensorFlow's do.
void note_cut_inputs(RunState& run, const Tensors& arguments, const Tensors& results, trace::FrameId frame) {
  if (std::all_of(arguments.begin(), arguments.end(), [](const Tensor& x) { return x.rank() == 0; })) return;
  const Rule state_gap = [frame](const Backward&) {
    RunState& asking = RunState::current();
    std::vector<trace::Gap>& gaps = asking.trace.run.gaps;
    const auto is_here = [frame](const trace::Gap& gap) { return gap.frame == frame; };
    if (frame != trace::FrameId::none && asking.tracing != Tracing::rehearsal &&
        std::none_of(gaps.begin(), gaps.end(), is_here)) {
      gaps.push_back(
          {"no gradient passes through this `tf.py_function`, and TensorFlow sends back a scalar 0, "
           "on which the gradients of earlier ops may fail",
           "if the cut is meant, pass `tf.stop_gradient` of its inputs", frame});
    }
    return Tensors();
  };
  for (Recording* tape : run.listeners) {
    if (tape->cares_about(arguments) && !tape->cares_about(results))
      tape->add({.inputs = arguments, .results = results, .reads = Reads::nothing, .rule = state_gap});
  }
}

}  // namespace

Tensors call_enclosed(const Tensors& inputs, const std::function<Tensors(const Tensors&)>& body) {
  RunState& run = RunState::current();
  const Enclosure enclosure{run.next_key,
                            {run.listeners.begin(), run.listeners.end()},
                            run.traced() ? run.frame() : trace::FrameId::none,
                            run.call};
  const Tensors arguments = fresh_copies(inputs);
  const Guard<const Enclosure*> inside(run.enclosure, &enclosure);
  // A result may be something captured, as it is.
  Tensors results = fresh_copies(body(arguments));
  note_cut_inputs(run, arguments, results, enclosure.frame);
  join(results, arguments, Junction::graph);
  return results;
}

void emit_enclosed(Event event, std::span<const Tensor> inputs, std::span<Array> arrays,
                   std::span<Tensor> results) {
  RunState& run = RunState::current();
  const Enclosure& enclosure = *run.enclosure;
  const Guard<const Enclosure*> once(run.enclosure, nullptr);
  Tensors seen(inputs.begin(), inputs.end());
  if (is_audible(event.flow, run.home)) {
    for (Tensor& x : seen) x = captured(run, enclosure, x);
  }
  emit(std::move(event), seen, arrays, results);
}

}  // namespace whygrad::autodiff
