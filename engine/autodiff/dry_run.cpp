#include "engine/autodiff/dry_run.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>
#include <utility>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/recording.hpp"
#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {
namespace {

// Makes `tapes` the listeners, and the listeners `tapes`.
void swap_listeners(RunState& run, std::vector<std::shared_ptr<Recording>>& tapes) {
  std::vector<std::shared_ptr<Recording>> leaving;
  for (Recording* listener : run.listeners) leaving.push_back(listener->shared_from_this());
  run.listeners.clear();
  for (const std::shared_ptr<Recording>& tape : tapes) {
    if (tape->listening()) run.listeners.push_back(tape.get());
  }
  tapes = std::move(leaving);
}

bool is_from_before(Key key, const DryRun::Mark& mark) {
  return key < mark.first_key || (key & variable_key_bit) != 0;
}

}  // namespace

DryRun::DryRun(Handlers handlers)
    : run_(RunState::current()),
      handlers_(std::move(handlers)),
      outer_(run_.dry_run),
      interrupts_outer_(in_step() != nullptr),
      asides_(run_.asides),
      start_(mark()),
      other_tracing_(Tracing::rehearsal) {
  if (interrupts_outer_) outer_->change_sides();
  other_only_untraced_ = run_.tracing == Tracing::on || run_.only_untraced;
  swap_listeners(run_, outer_tapes_);
  std::swap(run_.listening, outer_listening_);
  run_.dry_run = this;
}

DryRun::~DryRun() {
  undo_writes_since(start_);
  for (const std::shared_ptr<Recording>& tape : other_tapes_) tape->stop();
  while (!run_.listeners.empty()) run_.listeners.back()->stop();
  run_.listening = outer_listening_;
  swap_listeners(run_, outer_tapes_);
  run_.dry_run = outer_;
  if (interrupts_outer_) outer_->change_sides();
}

DryRun* DryRun::in_step() {
  const RunState& run = RunState::current();
  DryRun* const dry = run.dry_run;
  return dry != nullptr && dry->stepping_ && dry->asides_ == run.asides ? dry : nullptr;
}

void DryRun::suspended(const std::function<void()>& work) {
  const Guard<DryRun*> unheard(RunState::current().dry_run, nullptr);
  lasting(work);
}

void DryRun::change_sides() {
  stepping_ = !stepping_;
  std::swap(run_.tracing, other_tracing_);
  std::swap(run_.only_untraced, other_only_untraced_);
  swap_listeners(run_, other_tapes_);
}

void DryRun::step(const std::function<void()>& work) {
  change_sides();
  try {
    work();
  } catch (...) {
    change_sides();
    throw;
  }
  change_sides();
}

void DryRun::between_steps(const std::function<void()>& work) { step(work); }

DryRun::Mark DryRun::mark() const { return {run_.next_key, reads_.size(), run_.rehearsed_writes.size()}; }

void DryRun::undo_writes_since(const Mark& mark) {
  for (auto& writes = run_.rehearsed_writes; writes.size() > mark.writes; writes.pop_back())
    writes.back().first->version = std::move(writes.back().second);
}

std::vector<Key> DryRun::read_since(const Mark& mark) const {
  std::set<Key> keys;
  for (const Key key : std::span(reads_).subspan(mark.reads)) {
    if (is_from_before(key, mark)) keys.insert(key);
  }
  return {keys.begin(), keys.end()};
}

std::vector<Key> DryRun::sources_of(const Tensors& results, const Mark& mark) const {
  std::vector<Key> sources;
  std::vector<Key> waiting;
  std::unordered_set<Key> seen;
  for (const Tensor& result : results) {
    if (tensor::is_floating(result.dtype())) waiting.push_back(result.key());
  }
  while (!waiting.empty()) {
    const Key key = waiting.back();
    waiting.pop_back();
    if (!seen.insert(key).second) continue;
    const auto inputs = gradient_inputs_.find(key);
    if (inputs == gradient_inputs_.end() || is_from_before(key, mark)) {
      sources.push_back(key);
    } else {
      waiting.insert(waiting.end(), inputs->second.begin(), inputs->second.end());
    }
  }
  return sources;
}

Tensor DryRun::captured(Key key) const {
  const auto found = captured_.find(key);
  return found != captured_.end() ? found->second : Tensor();
}

void DryRun::note_read(const Tensor& input) {
  if (!tensor::is_floating(input.dtype()) || input.home() != Home::framework) return;
  reads_.push_back(input.key());
  if (!made(input.key())) captured_.try_emplace(input.key(), input);
}

void DryRun::hear(const Event& event, std::span<const Tensor> inputs, std::span<const Tensor> results) {
  if (run_.asides != asides_ || results.empty()) return;
  const Home home = results.front().home();
  const bool reads_variable = std::any_of(inputs.begin(), inputs.end(), std::mem_fn(&Tensor::is_variable));
  if (!stepping_) {
    const bool is_constant = inputs.empty() && event.op == "Const";
    if (home == Home::host ? reads_variable : !is_constant) handlers_.stray_op(event.op, home);
    return;
  }
  ++tally_.ops;
  tally_.last_op = event.op;
  tally_.taped = tally_.taped || std::any_of(run_.listeners.begin(), run_.listeners.end(),
                                             [](Recording* tape) { return !tape->watches_everything(); });
  if (event.flow == trace::Flow::shape_only) {
    ++tally_.reads_of_shape;
  } else if (!inputs.empty()) {
    ++tally_.reads_of_contents;
  }
  if (reads_variable || event.op.find("Random") != std::string_view::npos) ++tally_.fresh_values;
  for (const Tensor& input : inputs) note_read(input);
  if (event.variable != nullptr) {
    ++tally_.writes;
    return;
  }
  const bool differentiable = home == Home::framework && event.flow == trace::Flow::differentiable;
  for (const Tensor& result : results) gradient_inputs_.try_emplace(result.key());
  if (differentiable) hear_junction(inputs, results);
}

void DryRun::hear_junction(std::span<const Tensor> inputs, std::span<const Tensor> results) {
  for (const Tensor& input : inputs) {
    if (!tensor::is_floating(input.dtype()) || input.home() != Home::framework) continue;
    note_read(input);
    for (const Tensor& result : results) gradient_inputs_[result.key()].push_back(input.key());
  }
}

void DryRun::hear_new_variable() {
  ++tally_.variables_made;
  handlers_.making_variable();
}

}  // namespace whygrad::autodiff
