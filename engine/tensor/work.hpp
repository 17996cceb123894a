#pragma once

#include <cstdint>

// Bounds the time that kernels may take, by a count that is the same on every machine.
namespace whygrad::tensor {

// The unit is one multiply-add within a large matrix product. Other work takes about this many times as long.
inline constexpr double work_per_window_read = 16;
inline constexpr double work_per_element = 64;
inline constexpr double work_per_factorization_step = 256;

// While one lives, the kernels of its thread may do `limit` units of work in all.
class WorkBudget {
 public:
  explicit WorkBudget(std::int64_t limit);
  ~WorkBudget();
  WorkBudget(const WorkBudget&) = delete;
  WorkBudget& operator=(const WorkBudget&) = delete;

  // Call it before the work. Throws a Refusal if the thread has a budget, and too little of it is left.
  static void spend(double units);
  double spent() const { return spent_; }

 private:
  std::int64_t limit_;
  double spent_ = 0;
  WorkBudget* outer_;
};

}  // namespace whygrad::tensor
