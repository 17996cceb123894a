#include "engine/autodiff/backstage.hpp"

#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {

void untraced(const std::function<void()>& work) {
  RunState& run = RunState::current();
  const bool interruptible = run.traced() || run.only_untraced;
  const Rehearsal rehearsal(run);
  run.only_untraced = interruptible;
  work();
}

void lasting(const std::function<void()>& work) {
  RunState& run = RunState::current();
  const Guard<Tracing> tracing(run.tracing, run.only_untraced ? Tracing::on : run.tracing);
  const Guard<std::vector<Recording*>> listeners(run.listeners, {});
  const Guard<trace::TapeSetId> listening(run.listening, trace::TapeSetId::empty);
  work();
}

bool under_a_tape() { return RunState::current().listening != trace::TapeSetId::empty; }

std::shared_ptr<void>& library_state() { return RunState::current().library_state; }

}  // namespace whygrad::autodiff
