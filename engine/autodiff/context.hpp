#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "engine/autodiff/registry.hpp"
#include "engine/autodiff/tensor.hpp"
#include "engine/tensor/seeds.hpp"
#include "engine/trace/limits.hpp"
#include "engine/trace/trace.hpp"

namespace whygrad::autodiff {

struct RunState;

struct RunOptions {
  trace::Limits limits;
  trace::Progress* progress = nullptr;
  trace::Request request;  // about an earlier run of the same program
};

// One run of the engine. While it lives, the ops of its thread write to its Trace.
class Context {
 public:
  Context(trace::Trace& trace, Registry registry, RunOptions options = {});
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  static Context& current();

  trace::Trace& trace();
  Registry& registry();

  // The hook tells where the program is. It is called once for each traced node.
  void set_frame_hook(std::function<trace::FrameId()> hook);
  trace::FrameId frame() const;
  trace::ScopeId scope() const;
  // Where ops put their results: see HomeGuard.
  Home home() const;

  // A name came to hold `value`: writes a Binding, and names the value if it has no name yet.
  void bind(trace::Symbol name, const Tensor& value, trace::FrameId frame);

  // Every random op draws from these, which lets the engine replay it.
  tensor::Seeds& seeds();

  // True while the engine runs the program's functions again for its own ends (finite differences, probes).
  // Nothing is traced then, and variables and the seeds are restored afterwards. The program must not print,
  // write to the Trace or change other lasting state.
  bool rehearsing() const;
  // Call before changing such state. In a rehearsal it throws a Refusal, which abandons only that.
  void before_side_effect(std::string_view what) const;

  // The answers to the request. Call it once, when the program has ended, however it did.
  trace::Answers take_answers();

 private:
  std::unique_ptr<RunState> state_;
};

// Sets one of the current context's settings until it goes out of scope.
template <typename Setting>
class Guard {
 public:
  Guard(Setting& setting, Setting value) : setting_(setting), outer_(std::move(setting)) {
    setting_ = std::move(value);
  }
  ~Guard() { setting_ = std::move(outer_); }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

 private:
  Setting& setting_;
  Setting outer_;
};

// The user's name for the ops that follow: `tf.reduce_mean`, `np.mean`, `float`. Empty for an operator.
struct CallGuard : Guard<trace::Symbol> {
  explicit CallGuard(trace::Symbol call);
};

// Gives the ops that follow this frame instead of the hook's; none goes back to the hook.
struct FrameGuard : Guard<trace::FrameId> {
  explicit FrameGuard(trace::FrameId frame);
};

// Enters a new scope below the current one. `scope.parent` is filled in.
struct ScopeGuard : Guard<trace::ScopeId> {
  explicit ScopeGuard(trace::Scope scope);
};

// Under Home::host the ops are NumPy's, and under Home::state they rearrange the contents of a dataset or a
// queue. No tape hears either, and a framework tensor that enters one is cut there.
struct HomeGuard : Guard<Home> {
  explicit HomeGuard(Home home);
};

}  // namespace whygrad::autodiff
