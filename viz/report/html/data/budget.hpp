#pragma once

#include <algorithm>

#include "viz/report/html/data/pool.hpp"

namespace whygrad::report {

// Bounds the time that one input's data takes to write, and its size. It counts work rather than seconds,
// since the same input must give the same bytes.
class Budget {
 public:
  struct Limits {
    std::size_t work = 0;   // in additions to the pool
    std::size_t bytes = 0;  // before compression
  };

  Budget(const Pool& pool, Limits limits) : pool_(pool), limits_(limits) {}

  // What comes next may use this share of what is left.
  void allow(double share) { allowed_ = used() + share * std::max(0.0, 1 - used()); }
  bool has_room() const { return used() < allowed_; }

  // For work that adds nothing to the pool.
  void charge(std::size_t work) { charged_ += work; }

 private:
  double used() const {
    return std::max(static_cast<double>(pool_.additions() + charged_) / static_cast<double>(limits_.work),
                    static_cast<double>(pool_.bytes()) / static_cast<double>(limits_.bytes));
  }

  const Pool& pool_;
  Limits limits_;
  std::size_t charged_ = 0;
  double allowed_ = 1;
};

}  // namespace whygrad::report
