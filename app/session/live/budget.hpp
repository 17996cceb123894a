#pragma once

#include <chrono>

namespace whygrad::session {

// Limits work to a share of the time that passes, beyond an allowance that can be saved up.
class Budget {
 public:
  // Charges the processor time that its thread uses while it lives.
  class Charge {
   public:
    explicit Charge(Budget& budget);
    Charge(const Charge&) = delete;
    Charge& operator=(const Charge&) = delete;
    ~Charge();

   private:
    Budget& budget_;
    double seconds_before_;
  };

  Budget(double share, double allowance_seconds) : share_(share), allowance_(allowance_seconds) {}

  bool allows_work() const { return Clock::now() >= paid_off_; }

 private:
  using Clock = std::chrono::steady_clock;

  void spend(double seconds);

  double share_;
  double allowance_;
  Clock::time_point paid_off_ = Clock::time_point::min();
};

}  // namespace whygrad::session
