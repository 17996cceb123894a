#pragma once

#include <map>
#include <optional>

#include "engine/autodiff/context.hpp"
#include "engine/syntax/deep_stack.hpp"
#include "importers/dsl/program.hpp"
#include "importers/dsl/runtime/run_options.hpp"
#include "importers/dsl/runtime/value.hpp"

namespace whygrad::syntax {
struct Call;
}

namespace whygrad::dsl {

class Fiber;
class LazyScope;
class Stage;

// One level of the model's call stack.
struct Activation {
  Activation* caller = nullptr;
  trace::Symbol function = trace::Symbol::empty;
  const trace::Span* site = nullptr;                   // what it is evaluating
  trace::FrameId caller_frame = trace::FrameId::none;  // found when first needed
};

// `np.set_printoptions`
struct PrintOptions {
  int precision = 8;
  std::int64_t threshold = 1000;
  std::int64_t edge_items = 3;
  std::int64_t line_width = 75;
  bool suppress = false;
};

// One run of a model, as the functions that it calls see it: where it is, what it may still spend, and what
// it has printed.
class Execution {
 public:
  Execution(const Program& program, const RunOptions& options, autodiff::Context& context, const Heap& heap,
            const syntax::DeepStack& stack);
  ~Execution();
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;

  static Execution& current();

  // Counts work that could go on for ever. Throws a Refusal past the limit, or once cancelled.
  void step(std::int64_t count = 1) {
    steps_ += count;
    if (steps_ >= next_check_) check_limits();
  }
  void check_stack() const {
    if (reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < stack_floor_) deepen_stack();
  }
  int depth() const { return depth_; }

  void move_to(const trace::Span& site) { top_->site = &site; }
  const trace::Span& site() const { return *top_->site; }
  trace::FrameId frame() { return frame_at(*top_, *top_->site); }
  trace::FrameId frame_at(const trace::Span& site) { return frame_at(*top_, site); }

  // Whether this is a rehearsal that must leave the program's objects as they were.
  bool discards_changes() const { return !keeps_python_changes && context.rehearsing(); }
  // Call before changing a Python object or name that outlives a rehearsal.
  void before_change(std::string_view what) const {
    if (!keeps_python_changes) context.before_side_effect(what);
  }

  void print(std::string_view text);
  // Says it once, however often it is called.
  void notice(std::string message);

  const Program& program;
  const RunOptions& options;
  autodiff::Context& context;
  trace::Trace& trace;
  PrintOptions print_options;
  const syntax::Call* call_syntax = nullptr;  // of the call that began last
  // Where the exception in flight was raised, once it has left that function.
  trace::FrameId fault = trace::FrameId::none;
  bool keeps_python_changes = false;  // in a rehearsal that Keras makes to build a layer
  Stage* stage = nullptr;             // the graph that is being traced or run
  // What a table of the Library keeps for the length of a run, under a name of its choice.
  std::map<std::string, Value, std::less<>> slots;

 private:
  friend class ActivationGuard;
  friend class CallPath;
  friend class DepthGuard;
  friend class Fiber;
  friend class LazyScope;
  friend class OpGuard;

  void check_limits();
  void deepen_stack() const;
  [[noreturn]] void refuse_depth() const;
  trace::FrameId frame_at(Activation& activation, const trace::Span& site);

  const Heap& heap_;
  std::uintptr_t stack_floor_;
  Fiber* fiber_ = nullptr;  // null on the run's own stack
  SourceMap sources_;
  trace::Span start_{1, 1, 1, 1};
  Activation module_{.site = &start_};
  Activation* top_ = &module_;
  LazyScope* innermost_scope_ = nullptr;
  std::int64_t steps_ = 0;
  std::int64_t next_check_ = 0;
  int depth_ = 0;
};

// One level of recursion: a call, or a walk into a nested value.
class DepthGuard {
 public:
  explicit DepthGuard(Execution& execution = Execution::current());
  ~DepthGuard() { --execution_.depth_; }
  DepthGuard(const DepthGuard&) = delete;
  DepthGuard& operator=(const DepthGuard&) = delete;

 private:
  Execution& execution_;
};

// A call of one of the model's functions.
class ActivationGuard {
 public:
  ActivationGuard(Execution& execution, trace::Symbol function, const trace::Span& site);
  ~ActivationGuard();
  ActivationGuard(const ActivationGuard&) = delete;
  ActivationGuard& operator=(const ActivationGuard&) = delete;

  // If this is not called, an exception ended the call.
  void finish() { finished_ = true; }

 private:
  Execution& execution_;
  DepthGuard depth_;
  Activation activation_;
  bool finished_ = false;
};

// What the passes of one loop share.
struct Loop {
  const trace::Span* header = nullptr;
  trace::Symbol name = trace::Symbol::empty;
  std::uint32_t passes = 0;
  trace::ScopeId scope = trace::ScopeId::none;
  autodiff::LoopState state;
};

// A scope that enters the Trace only if an op runs inside it.
class LazyScope {
 public:
  // A call from the current site.
  LazyScope(Execution& execution, trace::Symbol function, const trace::Span* definition);
  // The next pass of a loop. Throws a Refusal if a long run ends here.
  LazyScope(Execution& execution, Loop& loop);
  ~LazyScope() { execution_.innermost_scope_ = outer_; }
  LazyScope(const LazyScope&) = delete;
  LazyScope& operator=(const LazyScope&) = delete;

 private:
  friend class CallPath;
  friend class Fiber;
  friend class OpGuard;

  void open();
  void open_call();
  void open_pass();

  Execution& execution_;
  LazyScope* outer_;
  Activation* activation_;
  const trace::Span* site_;
  const trace::Span* definition_ = nullptr;
  trace::Symbol name_ = trace::Symbol::empty;
  Loop* loop_ = nullptr;
  std::uint32_t pass_ = 0;
  std::optional<autodiff::ScopeGuard> guard_;
};

// Goes around any ops that the model causes: it opens the lazy scopes, and gives the ops the model's name for
// them. Functions of `tf`, `np` and `keras` have one already.
class OpGuard {
 public:
  explicit OpGuard(std::string_view call);

 private:
  autodiff::CallGuard call_;
};

}  // namespace whygrad::dsl
