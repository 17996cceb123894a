#include "importers/dsl/runtime/execution.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "engine/syntax/utf8.hpp"
#include "engine/trace/text.hpp"
#include "importers/dsl/runtime/fiber.hpp"
#include "importers/dsl/runtime/stage.hpp"

namespace whygrad::dsl {
namespace {

thread_local Execution* current_execution = nullptr;

constexpr std::int64_t steps_between_checks = 64;
constexpr std::int64_t bytes_per_step = 256;
constexpr std::size_t most_output_bytes = std::size_t{1} << 20;

}  // namespace

Execution::Execution(const Program& program, const RunOptions& options, autodiff::Context& context,
                     const Heap& heap, const syntax::DeepStack& stack)
    : program(program),
      options(options),
      context(context),
      trace(context.trace()),
      heap_(heap),
      stack_floor_(stack.floor()),
      sources_(program, trace) {
  current_execution = this;
  context.set_frame_hook([this] { return frame(); });
}

Execution::~Execution() { current_execution = nullptr; }

Execution& Execution::current() { return *current_execution; }

void Execution::check_limits() {
  if (options.progress != nullptr && options.progress->cancelled) {
    throw tensor::Refusal("KeyboardInterrupt", "the run was cancelled");
  }
  // One statement can copy a long list, so memory that was filled counts as work too.
  if (!context.allows_steps(steps_ + heap_.bytes_ever() / bytes_per_step)) {
    tensor::Refusal refusal(
        "TimeoutError", fmt::format("the model ran for more than {} steps", options.limits.steps),
        "look for a loop that never ends, take fewer training steps, or raise `--limit steps=N`");
    refusal.provocation = tensor::Provocation::engine_limit;
    throw tensor::Refusal(refusal);
  }
  next_check_ = steps_ + steps_between_checks;
}

void Execution::deepen_stack() const {
  if (fiber_ == nullptr || !fiber_->deepen()) refuse_depth();
}

void Execution::refuse_depth() const {
  throw tensor::Refusal("RecursionError",
                        fmt::format("calls or values are nested more than {} deep",
                                    std::min(depth_, options.limits.call_depth)),
                        "look for recursion that never ends, or raise `--limit call-depth=N`");
}

trace::FrameId Execution::frame_at(Activation& activation, const trace::Span& site) {
  if (activation.caller != nullptr && activation.caller_frame == trace::FrameId::none) {
    activation.caller_frame = frame_at(*activation.caller, *activation.caller->site);
  }
  return trace.intern(trace::Frame{sources_.locate(site), activation.function, activation.caller_frame});
}

void Execution::print(std::string_view text) {
  std::string& output = trace.run.output;
  if (context.rehearsing() || output.size() > most_output_bytes) return;
  std::size_t kept = std::min(text.size(), most_output_bytes - output.size());
  while (kept > 0 && kept < text.size() && utf8::is_continuation(text[kept])) --kept;
  output += text.substr(0, kept);
  if (kept < text.size()) output += "\n[the rest of the output is left out]\n";
}

void Execution::notice(std::string message) {
  auto& notices = trace.run.notices;
  const auto same = [&](const trace::Notice& notice) { return notice.message == message; };
  if (context.rehearsing() || std::any_of(notices.begin(), notices.end(), same)) return;
  notices.push_back({std::move(message), frame()});
}

DepthGuard::DepthGuard(Execution& execution) : execution_(execution) {
  execution.step();
  execution.check_stack();
  if (execution.depth_ >= execution.options.limits.call_depth) execution.refuse_depth();
  ++execution.depth_;
}

ActivationGuard::ActivationGuard(Execution& execution, trace::Symbol function, const trace::Span& site)
    : execution_(execution), depth_(execution), activation_{execution.top_, function, &site} {
  execution.top_ = &activation_;
}

ActivationGuard::~ActivationGuard() {
  if (!finished_ && execution_.fault == trace::FrameId::none && !execution_.discards_changes()) {
    execution_.fault = execution_.frame();
  }
  execution_.top_ = activation_.caller;
}

LazyScope::LazyScope(Execution& execution, trace::Symbol function, const trace::Span* definition)
    : execution_(execution),
      outer_(std::exchange(execution.innermost_scope_, this)),
      activation_(execution.top_),
      site_(activation_->site),
      definition_(definition),
      name_(function) {
  // A layer's scope stands for its `call` too.
  const trace::ScopeId around = execution.context.scope();
  if (around != trace::ScopeId::none && execution.trace.scopes[around].kind == trace::ScopeKind::layer &&
      execution.trace.text(function).ends_with(".call"))
    name_ = trace::Symbol::empty;
}

LazyScope::LazyScope(Execution& execution, Loop& loop)
    : execution_(execution),
      outer_(execution.innermost_scope_),
      activation_(execution.top_),
      site_(loop.header),
      loop_(&loop),
      pass_(loop.passes++) {
  execution.move_to(*site_);
  execution.context.begin_pass(loop.state);
  execution.innermost_scope_ = this;
}

void LazyScope::open() {
  if (guard_) return;
  if (outer_ != nullptr) outer_->open();
  if (loop_ != nullptr) {
    open_pass();
  } else {
    open_call();
  }
}

void LazyScope::open_call() {
  if (name_ == trace::Symbol::empty) return;
  guard_.emplace(trace::Scope{
      .kind = trace::ScopeKind::function,
      .name = name_,
      .frame = execution_.frame_at(*activation_, *site_),
      .declared = definition_ != nullptr ? execution_.frame_at(execution_.module_, *definition_)
                                         : trace::FrameId::none,
  });
}

// A generator's passes are far apart, so the loop's scope is never entered: each pass is hung below it.
void LazyScope::open_pass() {
  trace::Trace& trace = execution_.trace;
  const trace::FrameId header = execution_.frame_at(*activation_, *site_);
  const trace::ScopeId around = execution_.context.scope();
  if (loop_->scope == trace::ScopeId::none) {
    loop_->scope = trace.scopes.add(
        {.kind = trace::ScopeKind::loop, .name = loop_->name, .parent = around, .frame = header});
  }
  guard_.emplace(trace::Scope{.kind = trace::ScopeKind::iteration, .frame = header, .iteration = pass_});
  const trace::ScopeId pass = execution_.context.scope();
  if (pass != around) trace.scopes[pass].parent = loop_->scope;
}

OpGuard::OpGuard(std::string_view call) : call_(Execution::current().trace.intern(call)) {
  Execution& execution = Execution::current();
  if (execution.innermost_scope_ != nullptr && execution.context.traced() &&
      graph_builder(execution) == nullptr)
    execution.innermost_scope_->open();
}

}  // namespace whygrad::dsl
