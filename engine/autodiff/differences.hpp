#pragma once

#include <algorithm>
#include <cmath>

#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {

using Numbers = std::vector<double>;

// Of all floating tensors, one after another.
Numbers floating_elements(std::span<const Tensor> tensors);

// The slope of sum(incoming * outputs) along one element of one input.
struct Slope {
  double value = 0;
  double doubt = HUGE_VAL;  // how far rounding, curvature, a kink or a jump may have moved it
  bool flat = false;        // no output changed, on one side at least

  bool is_level() const { return flat && value == 0; }
};

struct Sample {
  double claimed = 0;
  Slope numeric;
  bool level_nearby = false;  // on a step too narrow for `numeric` to see

  bool is_level() const { return level_nearby || numeric.is_level(); }
  bool is_sloped() const {
    return !level_nearby && !numeric.flat && std::fabs(numeric.value) > numeric.doubt;
  }
  bool is_telling() const { return is_level() || numeric.doubt <= size() / 2; }
  double size() const { return std::max(std::fabs(claimed), std::fabs(numeric.value)); }
  double excess() const { return std::max(0.0, std::fabs(claimed - numeric.value) - numeric.doubt); }
};

// Calls the program's function again with one element of one input moved, to see how it answers.
class Differences {
 public:
  Differences(RunState& run, const Record& record, const Backward& pass, std::size_t input);

  bool reproduces_outputs();
  // Outputs that equal the input may do so by chance, as `x * x` does at 0 and 1.
  bool passes_on_change(std::int64_t element);
  // The element passes unchanged between bounds. A ReLU does not count: there, a gradient without a mask is
  // the usual slip, while on a clamp it is the usual way to keep a value in range and still train it.
  bool only_clamps(std::int64_t element);
  // A quantizer whose scale follows its largest element has a slope there, and stands on steps elsewhere.
  bool stands_on_a_step(std::int64_t element, const Sample& sample) const;
  Sample sample(std::int64_t element, double claimed);

 private:
  struct Change {
    double amount = 0;
    double rounding = 0;
    bool none = true;
  };

  Numbers outputs_at(std::int64_t element, double value);
  Change change_at(std::int64_t element, double value);
  Slope slope_at(std::int64_t element, double step);

  RunState& run_;
  const UserOp& op_;
  Tensors inputs_;
  std::size_t varied_;
  Array x_;
  Numbers weights_;
  Numbers outputs_;
  double epsilon_;
};

}  // namespace whygrad::autodiff
