#include "engine/autodiff/backstage.hpp"

#include <algorithm>

#include "engine/autodiff/recording.hpp"
#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {

void untraced(const std::function<void()>& work) {
  RunState& run = RunState::current();
  const bool interruptible = run.tracing == Tracing::on || run.only_untraced;
  const Guard<int> aside(run.asides, run.asides + 1);
  const Rehearsal rehearsal(run);
  run.only_untraced = interruptible;
  work();
}

void lasting(const std::function<void()>& work) {
  RunState& run = RunState::current();
  const Guard<int> aside(run.asides, run.asides + 1);
  const Guard<Tracing> tracing(run.tracing, run.only_untraced ? Tracing::on : run.tracing);
  const Guard<std::vector<Recording*>> listeners(run.listeners, {});
  const Guard<trace::TapeSetId> listening(run.listening, trace::TapeSetId::empty);
  work();
}

void unrecorded(const std::function<void()>& work) {
  RunState& run = RunState::current();
  const Guard<bool> interruptible(run.only_untraced, run.tracing == Tracing::on || run.only_untraced);
  const Guard<Tracing> tracing(run.tracing, run.tracing == Tracing::on ? Tracing::unrecorded : run.tracing);
  const Guard<std::vector<Recording*>> listeners(run.listeners, {});
  const Guard<trace::TapeSetId> listening(run.listening, trace::TapeSetId::empty);
  work();
}

bool under_a_tape() {
  const std::vector<Recording*>& listeners = RunState::current().listeners;
  return std::any_of(listeners.begin(), listeners.end(),
                     [](const Recording* listener) { return listener->id() != trace::TapeId::none; });
}

std::shared_ptr<void>& library_state() { return RunState::current().library_state; }

}  // namespace whygrad::autodiff
