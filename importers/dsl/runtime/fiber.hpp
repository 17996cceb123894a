#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>

#include <ucontext.h>

#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl {

// Work with a stack of its own, which it can leave and come back to: the body of a generator. The evaluator
// and the library's `with` blocks keep their state on the C++ stack, so that is what has to be suspended.
//
// The work must not be suspended inside a `catch` block, since C++ keeps one list of those for each thread.
class Fiber {
 public:
  // Address space, of which the part in use counts against the run's memory.
  class Stack {
   public:
    Stack();
    ~Stack();
    Stack(const Stack&) = delete;
    Stack& operator=(const Stack&) = delete;

   private:
    friend class Fiber;

    char* base_;
    std::size_t charged_;
  };

  // The work must have ended, or never begun, when the Fiber is destroyed.
  Fiber(Execution& execution, std::unique_ptr<Stack> stack, std::function<void()> work);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // Runs the work, in the current activation, until it is suspended or ends. Passes on what it throws.
  void resume();
  // Called by the work.
  void suspend();
  bool ended() const { return ended_; }
  // Once the work has ended, for another Fiber.
  std::unique_ptr<Stack> release_stack() { return std::move(stack_); }

  // Makes more of the stack available. False if it is used up.
  bool deepen();

 private:
  static void begin();
  void run_work() noexcept;
  std::uintptr_t floor() const;

  Execution& execution_;
  std::unique_ptr<Stack> stack_;
  std::function<void()> work_;
  ucontext_t own_{};
  ucontext_t resumer_{};
  LazyScope* resumer_scope_ = nullptr;
  // AddressSanitizer's description of the resumer's stack.
  const void* resumer_bottom_ = nullptr;
  std::size_t resumer_size_ = 0;
  std::exception_ptr thrown_;
  bool ended_ = false;
};

}  // namespace whygrad::dsl
