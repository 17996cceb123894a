#include "engine/ops/activations.hpp"

#include <numbers>

#include "engine/ops/core.hpp"
#include "engine/ops/elementwise.hpp"

namespace whygrad::ops {
namespace {

// The next five take the incoming gradient and the activation's result.
Tensor tanh_grad(const Tensor& grad, const Tensor& result) {
  return binary_op(
      "TanhGrad", Binary::tanh_grad, grad, result,
      [](const Operands& at) { return tanh_grad(at.grad, at.y); },
      [](const Operands& at) { return -2 * at.grad * at.x * at.y; });
}

Tensor sigmoid_grad(const Tensor& grad, const Tensor& result) {
  return binary_op(
      "SigmoidGrad", Binary::sigmoid_grad, grad, result,
      [](const Operands& at) { return sigmoid_grad(at.grad, at.y); },
      [](const Operands& at) { return at.grad * at.x * (1 - 2 * at.y); });
}

// The slope at a kink is 0. This multiplies, so a dead unit does not stop NaN.
Tensor relu_grad(const Tensor& grad, const Tensor& result) {
  return binary_op(
      "ReluGrad", Binary::relu_grad, grad, result,
      [](const Operands& at) { return relu_grad(at.grad, at.y); },
      [](const Operands& at) { return zeros_like(at.y); });
}

Tensor relu6_grad(const Tensor& grad, const Tensor& result) {
  return binary_op(
      "Relu6Grad", Binary::relu6_grad, grad, result,
      [](const Operands& at) { return relu6_grad(at.grad, at.y); },
      [](const Operands& at) { return zeros_like(at.y); });
}

Tensor elu_grad(const Tensor& grad, const Tensor& result) {
  return binary_op(
      "EluGrad", Binary::elu_grad, grad, result, [](const Operands& at) { return elu_grad(at.grad, at.y); },
      [](const Operands& at) {
        return where(less(at.y, scalar_like(at.y, 0)), at.grad * at.x, scalar_like(at.y, 0));
      });
}

// `values` where `x` is positive, and `values * factor` elsewhere.
Array leak(std::string_view op, const Array& values, const Array& x, double factor) {
  tensor::require_floating(op, x);
  const Array positive = map(op, tensor::Comparison::greater, x, Array::scalar(x.dtype(), 0));
  return select(op, positive, values, map(op, Binary::multiply, values, Array::scalar(x.dtype(), factor)));
}

Tensor leaky_relu_grad(const Tensor& grad, const Tensor& x, double alpha) {
  return record("LeakyReluGrad", {grad, x}, leak("LeakyReluGrad", grad.array(), x.array(), alpha),
                [alpha](const Backward& pass) -> Tensors {
                  return {leaky_relu_grad(pass.grad(), pass.input(1), alpha), zeros_like(pass.input(1))};
                });
}

}  // namespace

Tensor tanh(const Tensor& x) {
  return record(
      "Tanh", {x}, map("Tanh", Unary::tanh, x.array()),
      [](const Backward& pass) -> Tensors { return {tanh_grad(pass.grad(), pass.result())}; },
      autodiff::Reads::results);
}

Tensor sigmoid(const Tensor& x) {
  return record(
      "Sigmoid", {x}, map("Sigmoid", Unary::sigmoid, x.array()),
      [](const Backward& pass) -> Tensors { return {sigmoid_grad(pass.grad(), pass.result())}; },
      autodiff::Reads::results);
}

Tensor relu(const Tensor& x) {
  return record(
      "Relu", {x}, map("Relu", Unary::relu, x.array()),
      [](const Backward& pass) -> Tensors { return {relu_grad(pass.grad(), pass.result())}; },
      autodiff::Reads::results);
}

Tensor relu6(const Tensor& x) {
  return unary_op("Relu6", Unary::relu6, x,
                  [](const Operands& at) { return relu6_grad(at.grad, at.result); });
}

Tensor elu(const Tensor& x) {
  return unary_op("Elu", Unary::elu, x, [](const Operands& at) { return elu_grad(at.grad, at.result); });
}

Tensor softplus(const Tensor& x) {
  return unary_op("Softplus", Unary::softplus, x, [](const Operands& at) { return at.grad * sigmoid(at.x); });
}

Tensor softsign(const Tensor& x) {
  return unary_op("Softsign", Unary::softsign, x,
                  [](const Operands& at) { return at.grad / square(1 + abs(at.x)); });
}

// The slope at 0 is `alpha`.
Tensor leaky_relu(const Tensor& x, double alpha) {
  return record("LeakyRelu", {x}, leak("LeakyRelu", x.array(), x.array(), alpha),
                [alpha](const Backward& pass) -> Tensors {
                  return {leaky_relu_grad(pass.grad(), pass.input(), alpha)};
                });
}

Tensor selu(const Tensor& x) {
  const Array unscaled = leak("Selu", map("Selu", Unary::elu, x.array()), x.array(), selu_alpha);
  return record("Selu", {x}, map("Selu", Binary::multiply, unscaled, Array::scalar(x.dtype(), selu_scale)),
                [](const Backward& pass) -> Tensors {
                  const Tensor& y = pass.result();
                  return {pass.grad() * where(less(y, scalar_like(y, 0)), y + selu_scale * selu_alpha,
                                              scalar_like(y, selu_scale))};
                });
}

Tensor log_sigmoid(const Tensor& x) { return -softplus(-x); }

Tensor silu(const Tensor& x) { return x * sigmoid(x); }

Tensor gelu(const Tensor& x, bool approximate) {
  constexpr double sqrt_two_over_pi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Tensor step =
      approximate ? tanh(sqrt_two_over_pi * (x + 0.044715 * pow(x, 3))) : erf(x / std::numbers::sqrt2);
  return 0.5 * x * (1 + step);
}

}  // namespace whygrad::ops
