#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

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
  trace::Request request;                  // about an earlier run of the same program
  std::vector<std::int64_t> booked_steps;  // each from `Context::step_to_revisit` of such a run
};

// What a run counts against its limits.
struct Effort {
  std::int64_t ops = 0;
  std::int64_t steps = 0;
  std::int64_t backward_steps = 0;
};

// What the engine remembers of one loop of the program, from pass to pass.
struct LoopState {
  bool is_open_ended = false;  // nothing says that it will end, as with `while True`

  std::int64_t passes = 0;
  bool took_step = false;  // the pass before this one had a tape and a query
  std::int64_t recordings = 0;
  std::int64_t queries = 0;
  Effort forgiven;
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

  // Whether ops enter the Trace now. They do not in a rehearsal, in `unrecorded` work, or in a step of a long
  // run that is only watched. The tensors made then have no id, so nothing that a program can observe may
  // depend on ids.
  bool traced() const;
  // For a row of the Trace that names `x`. A tensor without an id gets a node that stands in for its making.
  trace::ValueId id_of(const Tensor& x);
  // Whether the Trace keeps the latest query, and so should keep an optimizer's step that follows it. If so,
  // every trainable variable has an id.
  bool keeps_step();

  // Call it before each pass of a loop, where training steps have their edges.
  void begin_pass(LoopState& loop);
  // Whether a training loop has gone on long enough, given that its data is made up. If so the Trace says
  // that it ended here, and the caller has to leave it.
  bool cuts_short(const LoopState& loop);
  // Whether the interpreter may go on, having counted this many of `Limits::steps` in all.
  bool allows_steps(std::int64_t total);
  // Of `Limits::arithmetic`.
  double work_spent() const;

  // Set if something happened in a watched step that only its ops can explain. Then this run is to be thrown
  // away, and the program run again with that step booked. Call it when the program has ended.
  std::optional<std::int64_t> step_to_revisit();

  // Completes the Trace, and gives the answers to the request. Call it once, when the program has ended,
  // however it did.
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
