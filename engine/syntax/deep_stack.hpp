#pragma once

#include <cstdint>
#include <functional>

namespace whygrad::syntax {

// Parsing and running recurse as deeply as the model does, so they get a stack of their own, whatever thread
// called them.
class DeepStack {
 public:
  // Waits for `work`, and passes on what it throws.
  static void run(const std::function<void(const DeepStack&)>& work);

  std::uintptr_t floor() const { return floor_; }
  bool nearly_full() const { return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < floor_; }

 private:
  explicit DeepStack(std::uintptr_t floor) : floor_(floor) {}

  std::uintptr_t floor_;
};

}  // namespace whygrad::syntax
