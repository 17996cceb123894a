#include <doctest/doctest.h>

#include "tests/support/gradient_check.hpp"

namespace whygrad::testing {
namespace {

TEST_CASE("every differentiable op agrees with finite differences, to first and second order") {
  const autodiff::Registry registry = ops::standard_registry();
  std::set<std::string> differentiated;
  for (const GradientCase& checked : GradientCases::all()) {
    CAPTURE(checked.name);
    GradientVerdict verdict;
    CHECK_NOTHROW(verdict = check_gradients(checked));
    for (const std::string& disagreement : verdict.disagreements) FAIL_CHECK(disagreement);
    for (const std::string& op : verdict.ops_run)
      CHECK_MESSAGE(registry.find(op) != nullptr, op, " is not in the catalog");
    differentiated.merge(verdict.ops_differentiated);
  }
  for (const autodiff::Registry::Entry& entry : registry.entries()) {
    if (entry.state == autodiff::GradientState::differentiable)
      CHECK_MESSAGE(differentiated.contains(entry.op), entry.op, " has no GradientCase");
  }
}

Tensor doubled_with_slope(const Tensor& x, double slope, bool differentiable_rule) {
  return autodiff::record("Double", {x}, (x * 2).array(), [=](const autodiff::Backward& pass) -> Tensors {
    const Tensor gradient = pass.grad() * slope;
    return {differentiable_rule ? gradient : ops::stop_gradient(gradient)};
  });
}

TEST_CASE("the checker notices a wrong gradient of either order") {
  const auto first_complaint = [](double slope, bool differentiable_rule) {
    const GradientVerdict verdict =
        check_gradients({"double", {{2}}, [=](const Tensors& x) {
                           return doubled_with_slope(x[0], slope, differentiable_rule);
                         }});
    return verdict.disagreements.empty() ? "none" : verdict.disagreements.front();
  };
  CHECK(first_complaint(2, true) == "none");
  CHECK(first_complaint(2.001, true).starts_with("first order"));
  CHECK(first_complaint(2, false).starts_with("second order"));
}

}  // namespace
}  // namespace whygrad::testing
