#pragma once

#include <cstdint>
#include <memory>

namespace whygrad::tensor {

// While one lives, the arrays that its thread makes count against `bytes`, until they are freed.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::int64_t bytes);
  ~MemoryBudget();
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;

 private:
  friend class Reservation;
  struct Account;

  std::shared_ptr<Account> account_;  // arrays may outlive the budget
  MemoryBudget* outer_;
};

// A share of the thread's budget, if it has one. Throws a Refusal if too little is left.
class Reservation {
 public:
  Reservation(std::int64_t count, std::int64_t bytes_each);
  ~Reservation();
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

 private:
  std::shared_ptr<MemoryBudget::Account> account_;
  std::int64_t bytes_ = 0;
};

// Backs a large block in one call. Page by page, the faults are a quarter of a large model's time.
void fault_in(void* start, std::int64_t bytes);

}  // namespace whygrad::tensor
