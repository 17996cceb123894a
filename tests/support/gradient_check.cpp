#include "tests/support/gradient_check.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include <fmt/core.h>

namespace whygrad::testing {
namespace {

using Objective = std::function<Tensor(const Tensors&)>;

Tensor draw(const Shape& shape, double low, double high, std::uint64_t seed) {
  Numbers elements(tensor::element_count(shape));
  std::uint64_t state = seed * 0x9E3779B97F4A7C15U + 1;
  for (double& element : elements) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    element = low + (high - low) * static_cast<double>(state >> 11U) * 0x1p-53;
  }
  return tensor_of(shape, elements, DType::float64);
}

Tensor weighted_sum(const Tensor& x, std::uint64_t seed) {
  return ops::reduce_sum(x * draw(x.shape(), 0.5, 1.5, seed));
}

Tensors gradients_of(const Objective& objective, const Tensors& inputs) {
  autodiff::Tape tape;
  tape.begin();
  for (const Tensor& input : inputs) tape.watch(input);
  return tape.gradient({.targets = {objective(inputs)}, .sources = inputs, .zero_filled = true});
}

double value_with(const Objective& objective, Tensors inputs, std::size_t input, std::size_t element,
                  double offset) {
  Numbers moved = numbers(inputs[input]);
  moved[element] += offset;
  inputs[input] = tensor_of(inputs[input].shape(), moved, DType::float64);
  return objective(inputs).array().number();
}

void compare(const GradientCase& checked, std::string_view order, const Objective& objective,
             const Tensors& inputs, GradientVerdict& verdict) {
  constexpr std::size_t most_elements = 12;
  const Tensors gradients = gradients_of(objective, inputs);
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (gradients[input].shape() != inputs[input].shape()) {
      verdict.disagreements.push_back(fmt::format("{} order, input {}: the gradient has shape {}", order,
                                                  input, tensor::describe(gradients[input].shape())));
      continue;
    }
    const Numbers claimed = numbers(gradients[input]);
    for (std::size_t element = 0; element < claimed.size();
         element += (claimed.size() / most_elements) | 1U) {
      const double rise = value_with(objective, inputs, input, element, checked.step) -
                          value_with(objective, inputs, input, element, -checked.step);
      const double numeric = rise / (2 * checked.step);
      if (std::fabs(claimed[element] - numeric) <= checked.tolerance * std::max(1.0, std::fabs(numeric)))
        continue;
      verdict.disagreements.push_back(fmt::format("{} order, input {}[{}]: {} but numerically {}", order,
                                                  input, element, claimed[element], numeric));
    }
  }
}

}  // namespace

GradientVerdict check_gradients(const GradientCase& checked) {
  EngineRun run;
  Tensors inputs;
  for (const Shape& shape : checked.shapes)
    inputs.push_back(draw(shape, checked.low, checked.high, inputs.size()));
  // Curved, so that the second order also differentiates the rule in its incoming gradient.
  const Objective loss = [&](const Tensors& x) {
    const Tensor y = ops::cast(checked.function(x), DType::float64);
    return weighted_sum(y, 100) + weighted_sum(y * y, 101);
  };
  const Objective slope = [&](const Tensors& x) {
    Tensors terms;
    for (const Tensor& gradient : gradients_of(loss, x))
      terms.push_back(weighted_sum(gradient, 200 + terms.size()));
    return ops::add_n(terms);
  };

  GradientVerdict verdict;
  compare(checked, "first", loss, inputs, verdict);
  if (checked.second_order) compare(checked, "second", slope, inputs, verdict);
  for (const trace::Node& node : run.trace.nodes) {
    if (node.role == trace::Role::op) verdict.ops_run.insert(run.trace.text(node.op));
  }
  for (const trace::Query& query : run.trace.queries) {
    for (const trace::BackwardStep& step : query.steps)
      verdict.ops_differentiated.insert(run.trace.text(run.trace.nodes[step.node].op));
  }
  return verdict;
}

GradientCases::GradientCases(std::initializer_list<GradientCase> cases) { all().insert(all().end(), cases); }

std::vector<GradientCase>& GradientCases::all() {
  static std::vector<GradientCase> cases;
  return cases;
}

}  // namespace whygrad::testing
