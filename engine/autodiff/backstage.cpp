#include "engine/autodiff/backstage.hpp"

#include <algorithm>

#include "engine/autodiff/recording.hpp"
#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {
namespace {

// Gives variables their real values for a while. The rehearsal then goes on with its own.
class RehearsedWritesAside {
 public:
  explicit RehearsedWritesAside(RunState& run) : run_(run) {
    if (run.tracing == Tracing::rehearsal) return;
    writes_.swap(run.rehearsed_writes);
    for (auto write = writes_.rbegin(); write != writes_.rend(); ++write)
      std::swap(write->first->version, write->second);
  }
  ~RehearsedWritesAside() {
    for (auto& [variable, version] : writes_) std::swap(variable->version, version);
    if (!writes_.empty()) writes_.swap(run_.rehearsed_writes);
  }
  RehearsedWritesAside(const RehearsedWritesAside&) = delete;
  RehearsedWritesAside& operator=(const RehearsedWritesAside&) = delete;

 private:
  RunState& run_;
  decltype(RunState::rehearsed_writes) writes_;
};

}  // namespace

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
  const RehearsedWritesAside real_values(run);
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

void keeping_variables(const std::function<void()>& work) {
  std::vector<std::pair<std::shared_ptr<VariableState>, Tensor>> kept;
  for (const std::weak_ptr<VariableState>& variable : RunState::current().variables) {
    if (const std::shared_ptr<VariableState> alive = variable.lock())
      kept.emplace_back(alive, alive->version);
  }
  work();
  for (auto& [variable, version] : kept) variable->version = std::move(version);
}

int asides() { return RunState::current().asides; }

bool under_a_tape() {
  const std::vector<Recording*>& listeners = RunState::current().listeners;
  return std::any_of(listeners.begin(), listeners.end(),
                     [](const Recording* listener) { return listener->id() != trace::TapeId::none; });
}

std::shared_ptr<void>& library_state() { return RunState::current().library_state; }

}  // namespace whygrad::autodiff
