#include "engine/autodiff/context.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "engine/autodiff/dry_run.hpp"
#include "engine/autodiff/long_run/allowance.hpp"
#include "engine/autodiff/long_run/review.hpp"
#include "engine/autodiff/long_run/scalar_reads.hpp"
#include "engine/autodiff/long_run/schedule.hpp"
#include "engine/autodiff/long_run/stand_ins.hpp"
#include "engine/autodiff/recording.hpp"
#include "engine/autodiff/request_server.hpp"
#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {
namespace {

// Ops are free functions, so they find their run through their thread.
thread_local RunState* current_run = nullptr;

void update_listening(RunState& run) {
  if (!run.traced()) return;
  std::vector<trace::TapeId> tapes;
  for (const Recording* listener : run.listeners) {
    if (run.traces(listener->id())) tapes.push_back(listener->id());
  }
  run.listening = run.trace.intern(std::move(tapes));
}

trace::ScopeId enter_scope(RunState& run, trace::Scope scope) {
  scope.parent = run.scope;
  return run.traced() ? run.trace.scopes.add(scope) : run.scope;
}

}  // namespace

RunState::RunState(Context& owner, trace::Trace& written, Registry ops, RunOptions options)
    : context(owner),
      trace(written),
      registry(std::move(ops)),
      limits(options.limits),
      progress(options.progress),
      memory(limits.tensor_bytes),
      work(limits.arithmetic),
      schedule(std::make_unique<Schedule>(*this, std::move(options.booked_steps))),
      review(std::make_unique<Review>(*this)),
      allowance(std::make_unique<Allowance>(*this)),
      stand_ins(std::make_unique<StandIns>(*this)),
      scalar_reads(std::make_unique<ScalarReads>(written)),
      outer(current_run) {
  if (!options.request.probes.empty() || !options.request.inspections.empty()) {
    requests = std::make_unique<RequestServer>(*this, std::move(options.request));
  }
  current_run = this;
}

RunState::~RunState() {
  // The program's tapes may outlive the run.
  while (!listeners.empty()) listeners.back()->stop();
  current_run = outer;
}

RunState& RunState::current() {
  if (current_run == nullptr) throw std::logic_error("an op ran on a thread that has no autodiff::Context");
  return *current_run;
}

trace::FrameId RunState::frame() const {
  return fixed_frame == trace::FrameId::none && frame_hook ? frame_hook() : fixed_frame;
}

trace::TapeId RunState::begin_tape(bool persistent, bool watches_variables) {
  if (tracing == Tracing::rehearsal) return trace::TapeId::none;
  schedule->before_tape();
  return traced() ? trace.tapes.add({frame(), persistent, watches_variables}) : unseen_tape;
}

void RunState::start_listening(Recording& recording) {
  listeners.push_back(&recording);
  update_listening(*this);
}

void RunState::stop_listening(Recording& recording) {
  std::erase(listeners, &recording);
  update_listening(*this);
}

void RunState::check_in() const {
  if (progress == nullptr) return;
  progress->ops.store(allowance->ops(), std::memory_order_relaxed);
  if (progress->cancelled.load(std::memory_order_relaxed))
    throw tensor::Refusal("CancelledError", "the run was cancelled");
}

Rehearsal::Rehearsal(RunState& run)
    : run_(run),
      earlier_writes_(run.rehearsed_writes.size()),
      tracing_(run.tracing, Tracing::rehearsal),
      home_(run.home, Home::framework),
      listeners_(run.listeners, {}),
      listening_(run.listening, trace::TapeSetId::empty),
      variables_read_(run.variables_read, nullptr),
      state_changes_(run.state_changes, run.state_changes),
      seeds_(run.seeds, run.seeds),
      only_untraced_(run.only_untraced, false) {}

Rehearsal::~Rehearsal() {
  while (!run_.listeners.empty()) run_.listeners.back()->stop();
  for (auto& writes = run_.rehearsed_writes; writes.size() > earlier_writes_; writes.pop_back()) {
    writes.back().first->version = std::move(writes.back().second);
  }
}

Context::Context(trace::Trace& trace, Registry registry, RunOptions options)
    : state_(std::make_unique<RunState>(*this, trace, std::move(registry), std::move(options))) {}

Context::~Context() = default;

Context& Context::current() { return RunState::current().context; }

trace::Trace& Context::trace() { return state_->trace; }
Registry& Context::registry() { return state_->registry; }
void Context::set_frame_hook(std::function<trace::FrameId()> hook) { state_->frame_hook = std::move(hook); }
trace::FrameId Context::frame() const { return state_->frame(); }
trace::ScopeId Context::scope() const { return state_->scope; }
Home Context::home() const { return state_->home; }
tensor::Seeds& Context::seeds() { return state_->seeds; }
bool Context::rehearsing() const { return state_->tracing == Tracing::rehearsal; }

void Context::bind(trace::Symbol name, const Tensor& value, trace::FrameId frame) {
  if (!state_->traced() || value.id() == trace::ValueId::none) return;
  trace::Symbol& first_name = trace().values[value.id()].name;
  if (first_name == trace::Symbol::empty) first_name = name;
  trace().bindings.push_back({name, value.id(), frame, trace().now()});
}

void Context::before_side_effect(std::string_view what) const {
  if (rehearsing() && DryRun::in_step() == nullptr)
    throw tensor::Refusal("RuntimeError", fmt::format("the function has a side effect: {}", what));
}

bool Context::traced() const { return state_->traced(); }
trace::ValueId Context::id_of(const Tensor& x) { return state_->stand_ins->require_id(x); }

bool Context::keeps_step() {
  if (state_->tracing != Tracing::on || (state_->watching && !state_->review->kept_latest())) return false;
  state_->stand_ins->update_variables();
  return true;
}

void Context::begin_pass(LoopState& loop) { state_->schedule->begin_pass(loop); }

bool Context::cuts_short(const LoopState& loop) {
  if (!state_->allowance->cuts_short(loop)) return false;
  std::vector<trace::Notice>& left_out = trace().run.left_out;
  const trace::FrameId header = frame();
  const auto is_this_loop = [header](const trace::Notice& notice) { return notice.frame == header; };
  if (std::none_of(left_out.begin(), left_out.end(), is_this_loop)) {
    left_out.push_back({fmt::format("the loop at line {} was ended after {} passes, as the data is made up",
                                    trace().location(header).span.line, loop.passes - 1),
                        header});
  }
  return true;
}

bool Context::allows_steps(std::int64_t total) { return state_->allowance->allows_steps(total); }
double Context::work_spent() const { return state_->work.spent(); }

std::optional<std::int64_t> Context::step_to_revisit() {
  // No finding explains any other failure.
  const trace::Run& run = trace().run;
  if (run.failure && run.failure->fault != trace::FailureFault::other && !run.hit_a_limit() &&
      !state_->schedule->shows_causes())
    state_->schedule->revisit_failure();
  return state_->schedule->step_to_revisit();
}

trace::Answers Context::take_answers() {
  state_->review->finish();
  return state_->requests ? state_->requests->take_answers() : trace::Answers{};
}

CallGuard::CallGuard(trace::Symbol call) : Guard(RunState::current().call, call) {}
FrameGuard::FrameGuard(trace::FrameId frame) : Guard(RunState::current().fixed_frame, frame) {}
ScopeGuard::ScopeGuard(trace::Scope scope)
    : Guard(RunState::current().scope, enter_scope(RunState::current(), scope)) {}
HomeGuard::HomeGuard(Home home) : Guard(RunState::current().home, home) {}

}  // namespace whygrad::autodiff
