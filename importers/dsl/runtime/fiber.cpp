#include "importers/dsl/runtime/fiber.hpp"

#include <utility>

#include <sys/mman.h>

#include "importers/dsl/runtime/errors.hpp"

// Defined only under AddressSanitizer, which has to be told of each change of stack.
extern "C" {
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom, std::size_t* size);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
}

namespace whygrad::dsl {
namespace {

constexpr std::size_t fiber_stack_bytes = std::size_t{64} << 20;
constexpr std::size_t fiber_reserve_bytes = std::size_t{8} << 20;  // for native code, which does not check
constexpr std::size_t fiber_growth_bytes = std::size_t{64} << 10;

void announce_switch(void** fake_stack, const void* bottom, std::size_t size) {
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(fake_stack, bottom, size);
}

void confirm_switch(void* fake_stack, const void** bottom, std::size_t* size) {
  if (__sanitizer_finish_switch_fiber != nullptr) __sanitizer_finish_switch_fiber(fake_stack, bottom, size);
}

char* reserve_stack() {
  Heap::require_room(1, fiber_growth_bytes);
  void* memory = mmap(nullptr, fiber_stack_bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) throw unsupported("this many generators at one time");
  // One huge page would back thirty times what is charged.
  madvise(memory, fiber_stack_bytes, MADV_NOHUGEPAGE);
  return static_cast<char*>(memory);
}

}  // namespace

Fiber::Stack::Stack() : base_(reserve_stack()), charged_(fiber_growth_bytes) { Heap::charge(charged_); }

Fiber::Stack::~Stack() {
  munmap(base_, fiber_stack_bytes);
  Heap::refund(charged_);
}

Fiber::Fiber(Execution& execution, std::unique_ptr<Stack> stack, std::function<void()> work)
    : execution_(execution), stack_(std::move(stack)), work_(std::move(work)) {
  getcontext(&own_);
  own_.uc_stack = {.ss_sp = stack_->base_, .ss_size = fiber_stack_bytes};
  own_.uc_link = &resumer_;
  makecontext(&own_, begin, 0);
  // Or AddressSanitizer would clear the whole stack's shadow at each switch.
  own_.uc_stack = {};
}

std::uintptr_t Fiber::floor() const {
  return reinterpret_cast<std::uintptr_t>(stack_->base_) + fiber_stack_bytes - stack_->charged_;
}

bool Fiber::deepen() {
  while (reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < floor()) {
    if (stack_->charged_ >= fiber_stack_bytes - fiber_reserve_bytes) return false;
    Heap::charge(fiber_growth_bytes);
    stack_->charged_ += fiber_growth_bytes;
  }
  execution_.stack_floor_ = floor();
  return true;
}

void Fiber::begin() {
  Fiber& fiber = *Execution::current().fiber_;
  confirm_switch(nullptr, &fiber.resumer_bottom_, &fiber.resumer_size_);
  fiber.run_work();
  announce_switch(nullptr, fiber.resumer_bottom_, fiber.resumer_size_);
}

void Fiber::run_work() noexcept {
  try {
    work_();
  } catch (...) {
    thrown_ = std::current_exception();
  }
  ended_ = true;
}

void Fiber::resume() {
  {
    const autodiff::Guard<Fiber*> running(execution_.fiber_, this);
    const autodiff::Guard<std::uintptr_t> limited(execution_.stack_floor_, floor());
    resumer_scope_ = execution_.innermost_scope_;
    void* fake_stack = nullptr;
    announce_switch(&fake_stack, stack_->base_, fiber_stack_bytes);
    swapcontext(&resumer_, &own_);
    confirm_switch(fake_stack, nullptr, nullptr);
  }
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
}

// The work's scopes are closed while it waits, and open again below those of whoever resumes it.
void Fiber::suspend() {
  LazyScope* const innermost = execution_.innermost_scope_;
  LazyScope* outermost = nullptr;
  for (LazyScope* scope = innermost; scope != resumer_scope_; scope = scope->outer_) {
    scope->guard_.reset();
    if (scope->loop_ != nullptr) scope->loop_->scope = trace::ScopeId::none;
    outermost = scope;
  }
  execution_.innermost_scope_ = resumer_scope_;

  void* fake_stack = nullptr;
  announce_switch(&fake_stack, resumer_bottom_, resumer_size_);
  swapcontext(&own_, &resumer_);
  confirm_switch(fake_stack, &resumer_bottom_, &resumer_size_);

  if (outermost == nullptr) return;
  outermost->outer_ = resumer_scope_;
  execution_.innermost_scope_ = innermost;
  for (LazyScope* scope = innermost; scope != resumer_scope_; scope = scope->outer_)
    scope->activation_ = execution_.top_;
}

}  // namespace whygrad::dsl
