#include "app/session/live/budget.hpp"

#include <algorithm>
#include <ctime>

namespace whygrad::session {
namespace {

double processor_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

}  // namespace

Budget::Charge::Charge(Budget& budget) : budget_(budget), seconds_before_(processor_seconds()) {}

Budget::Charge::~Charge() { budget_.spend(processor_seconds() - seconds_before_); }

void Budget::spend(double seconds) {
  const auto time_to_earn = [&](double work) {
    return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(work / share_));
  };
  const Clock::time_point saved_up = Clock::now() - time_to_earn(allowance_);
  paid_off_ = std::max(paid_off_, saved_up) + time_to_earn(seconds);
}

}  // namespace whygrad::session
