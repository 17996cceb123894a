#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "tests/support/engine_run.hpp"

namespace whygrad::testing {

// A function whose first and second derivatives are compared with central differences, in float64.
struct GradientCase {
  std::string name;
  std::vector<Shape> shapes;  // of its inputs
  std::function<Tensor(const Tensors&)> function;
  double low = -1;  // the inputs are seeded draws from this range
  double high = 1;
  double step = 1e-6;  // a function that computes in float32 needs a wider step, and more tolerance
  double tolerance = 1e-6;
  bool second_order = true;
};

struct GradientVerdict {
  std::vector<std::string> disagreements;
  std::set<std::string> ops_run;
  std::set<std::string> ops_differentiated;
};

GradientVerdict check_gradients(const GradientCase& checked);

// A constant of this type adds its cases to those that the ops suite checks. That suite fails if they leave
// out a differentiable op of the registry.
struct GradientCases {
  GradientCases(std::initializer_list<GradientCase> cases);
  static std::vector<GradientCase>& all();
};

}  // namespace whygrad::testing
