#include "engine/autodiff/custom_gradient.hpp"

#include <functional>

#include <doctest/doctest.h>

#include "tests/support/engine_run.hpp"

namespace whygrad::testing {
namespace {

using namespace ops;
using autodiff::CustomResult;
using autodiff::Variable;
using Function = std::function<Tensor(const Tensor&)>;

Tensor with_slope(const Tensor& x, const Function& forward, const Function& slope) {
  const auto function = [=](const Tensors& inputs) {
    return CustomResult{{forward(inputs[0])}, [=](const Tensors& grads, const auto&) {
                          return Tensors{grads[0] * slope(inputs[0])};
                        }};
  };
  return autodiff::call_with_custom_gradient("custom", {x}, function).front();
}

trace::GradientCheck check_of(const Numbers& at, const Function& forward, const Function& slope) {
  const EngineRun run;
  gradient_at(floats(at), [&](const Tensor& x) { return with_slope(x, forward, slope) * (x * x + 1); });
  REQUIRE(run.trace.evidence.gradient_checks.size() == 1);
  return run.trace.evidence.gradient_checks.front();
}

Tensor unit_slope(const Tensor& x) { return ones_like(x); }

TEST_CASE("a right gradient passes its check at any scale, steepness or kink") {
  const Function step = [](const Tensor& x) { return cast(greater(x, zeros_like(x)), x.dtype()); };
  const std::vector<std::pair<Function, Function>> functions = {
      {ops::exp, ops::exp},
      {relu, step},
      {ops::abs, sign},
      {softplus, sigmoid},
      {[](auto x) { return log(abs(x) + 1e-6); }, [](auto x) { return sign(x) / (abs(x) + 1e-6); }},
      {[](auto x) { return x * x + 1000; }, [](auto x) { return 2 * x; }},
      {[](auto x) { return sin(300 * x); }, [](auto x) { return 300 * cos(300 * x); }},
      {[](auto x) { return tanh(2000 * x); }, [](auto x) { return 2000 / square(cosh(2000 * x)); }},
  };
  for (std::size_t index = 0; index < functions.size(); ++index) {
    for (const Numbers& at :
         std::vector<Numbers>{{-1.3, 0, 1e-4, 0.7, 2}, {1e-6, -3e-6}, {25, -40, 0.01}, {0, 0}}) {
      CAPTURE(index);
      CAPTURE(at[0]);
      CHECK(check_of(at, functions[index].first, functions[index].second).error < 0.01);
    }
  }
}

TEST_CASE("a wrong gradient is caught, with both numbers") {
  const trace::GradientCheck check = check_of({0, 1}, square, identity);
  CHECK(check.error == doctest::Approx(0.5).epsilon(0.01));
  CHECK(check.claimed == 2);
  CHECK(check.numeric == doctest::Approx(4).epsilon(0.001));
  CHECK_FALSE(check.flat_or_identity);
  CHECK(check_of({-1, 0.5, 2}, silu, sigmoid).error > 0.1);
  CHECK(check_of({1e-6, 3e-6}, ops::exp, [](auto x) { return 1.2 * exp(x); }).error > 0.1);
  CHECK_FALSE(check_of({-1, -2, 3}, relu, unit_slope).flat_or_identity);
}

TEST_CASE("deliberate estimators are told apart") {
  for (const double levels : {1, 15, 255}) {
    const trace::GradientCheck check = check_of(
        {-0.83, -0.2, 0.11, 0.37, 0.62, 0.94}, [=](auto x) { return round(x * levels) / levels; },
        unit_slope);
    CAPTURE(levels);
    CHECK(check.flat_or_identity);
    CHECK(check.multiple_of_incoming == 1);
  }
  const trace::GradientCheck reversal =
      check_of({1, 2}, identity, [](auto x) { return unit_slope(x) * -0.5; });
  CHECK(reversal.flat_or_identity);
  CHECK(reversal.multiple_of_incoming == -0.5);
}

TEST_CASE_FIXTURE(EngineRun, "a custom gradient is one node, and its check leaves no mark on the run") {
  const Variable calls(scalar(0), {.trainable = false});
  const Function counted = [&](const Tensor& x) {
    calls.assign_add(scalar(1));
    return stop_gradient(x);
  };
  Tensor y;
  const Tensor x = floats({1});
  CHECK(numbers(gradient_at(x, [&](auto) { return y = with_slope(x, counted, unit_slope); })) == Numbers{1});
  CHECK(producer(y).role == trace::Role::custom);
  CHECK(producer(y).inputs[0].from == x.id());
  CHECK(trace.evidence.gradient_checks.at(0).skipped == "the function writes to a variable");
  CHECK(numbers(calls.value()) == Numbers{1});
}

TEST_CASE_FIXTURE(EngineRun,
                  "a gradient function may recompute under its own tape and return variables' gradients") {
  const Variable weight(floats({2, 3}));
  bool accepts_variables = true;
  const auto recomputed = [&](const Tensors& inputs) {
    const auto gradient = [&weight, x = inputs[0]](const Tensors& grads,
                                                   const std::vector<Variable>& variables) {
      autodiff::Tape tape;
      tape.begin();
      tape.watch(x);
      return tape.gradient(
          {.targets = {x * weight.value()}, .sources = {x, variables.at(0).value()}, .seeds = grads});
    };
    return CustomResult{{inputs[0] * weight.value()}, gradient, accepts_variables};
  };
  const Tensor x = floats({5, 7});
  const auto block = [&](auto) {
    return autodiff::call_with_custom_gradient("block", {x}, recomputed).front();
  };
  CHECK(numbers(gradient_at(weight.value(), block)) == Numbers{5, 7});
  CHECK(trace.queries.size() == 2);
  CHECK(trace.evidence.gradient_checks.at(0).skipped.empty());
  CHECK(trace.evidence.gradient_checks.at(0).error == 0);
  CHECK(numbers(weight.value()) == Numbers{2, 3});
  accepts_variables = false;
  CHECK(thrown_by([&] { block(x); }).starts_with("TypeError"));
}

TEST_CASE_FIXTURE(EngineRun, "a check leaves alone a tape that the function closes over") {
  autodiff::Tape tape({.persistent = true});
  const Function unheard = [&tape](const Tensor& x) {
    tape.pause();
    Tensor y = ops::exp(x);
    tape.resume();
    return y;
  };
  const Tensor x = floats({0});
  tape.begin();
  tape.watch(x);
  tape.gradient({{with_slope(x, unheard, ops::exp)}, {x}});
  CHECK(trace.evidence.gradient_checks.at(0).skipped.empty());
  CHECK(numbers(tape.gradient({{x * 3}, {x}}).front()) == Numbers{3});
  tape.end();
  CHECK_FALSE(tape.gradient({{x * 3}, {x}}).front());
}

}  // namespace
}  // namespace whygrad::testing
