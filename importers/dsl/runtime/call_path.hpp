#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl {

// The calls and scopes that the program has entered since some point. A graph notes them for each step, and
// enters them again as it runs, so that its ops have the frames and scopes that eager ones would.
class CallPath {
 public:
  struct Level {
    enum class Kind : std::uint8_t { activation, scope, pass };

    Kind kind = Kind::activation;
    trace::Symbol name = trace::Symbol::empty;
    const trace::Span* site = nullptr;  // from which it was entered; null for where the path began
    const trace::Span* definition = nullptr;
    std::uint32_t pass = 0;

    bool operator==(const Level&) const = default;
  };

  struct Place {
    std::shared_ptr<const std::vector<Level>> levels;  // outermost first
    const trace::Span* site = nullptr;
    const syntax::Call* call_syntax = nullptr;
  };

  // Begins where the program is now.
  explicit CallPath(Execution& execution);
  ~CallPath();
  CallPath(const CallPath&) = delete;
  CallPath& operator=(const CallPath&) = delete;

  // Whether a generator is running that began or was resumed since.
  bool is_in_generator() const { return execution_.fiber_ != first_fiber_; }

  Place here();
  void go_to(const Place& place);
  // If this is not called, an exception ended the walk, and the place remains that of the fault.
  void go_back();

 private:
  struct Entered {
    Level level;
    std::unique_ptr<Loop> loop;
    std::optional<LazyScope> scope;
    std::optional<ActivationGuard> activation;
  };

  const trace::Span* relative(const Activation& activation, const trace::Span* site) const;
  void move_to(const trace::Span* site);
  void enter(const Level& level, std::unique_ptr<Loop> loop);
  // Gives the loop of the last level that it leaves, if that was a pass.
  std::unique_ptr<Loop> leave_all_but(std::size_t count);

  Execution& execution_;
  const Activation* first_activation_;
  const Fiber* first_fiber_;
  const LazyScope* first_scope_;
  const trace::Span* first_site_;
  std::shared_ptr<const std::vector<Level>> levels_;  // of the latest place
  std::deque<Entered> entered_;
};

}  // namespace whygrad::dsl
