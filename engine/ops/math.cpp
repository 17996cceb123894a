#include "engine/ops/math.hpp"

#include <cmath>
#include <numbers>

#include "engine/ops/arithmetic.hpp"
#include "engine/ops/creation.hpp"
#include "engine/ops/elementwise.hpp"

namespace whygrad::ops {
namespace {

// The next three take the incoming gradient and the op's result. An incoming 0 stays 0, even where the
// slope is infinite.
Tensor sqrt_grad(const Tensor& grad, const Tensor& result) {
  return binary_op(
      "SqrtGrad", Binary::sqrt_grad, grad, result, [](const Operands& at) { return 0.5 * (at.grad / at.y); },
      [](const Operands& at) { return -at.result * (at.grad / at.y); });
}

Tensor rsqrt_grad(const Tensor& grad, const Tensor& result) {
  return binary_op(
      "RsqrtGrad", Binary::rsqrt_grad, grad, result,
      [](const Operands& at) { return rsqrt_grad(at.grad, at.y); },
      [](const Operands& at) { return -1.5 * at.grad * at.x * square(at.y); });
}

Tensor reciprocal_grad(const Tensor& grad, const Tensor& result) {
  return binary_op(
      "ReciprocalGrad", Binary::reciprocal_grad, grad, result,
      [](const Operands& at) { return reciprocal_grad(at.grad, at.y); },
      [](const Operands& at) { return -2 * at.grad * at.x * at.y; });
}

Tensor polygamma(std::string_view op, int order, const Tensor& x) {
  return record(op, {x}, map(op, Binary::polygamma, Array::scalar(x.dtype(), order), x.array()),
                [order](const Backward& pass) -> Tensors {
                  return {pass.grad() * polygamma("Polygamma", order + 1, pass.input())};
                });
}

Tensor erf_slope(const Tensor& x) { return 2 * std::numbers::inv_sqrtpi * exp(-square(x)); }

// Newton's steps from Winitzki's approximation. `erfc` keeps the precision near 1.
double inverse_erf(double y) {
  const double size = std::fabs(y);
  if (!(size < 1)) return size == 1 ? y * HUGE_VAL : NAN;
  constexpr double a = 0.147;
  const double logarithm = std::log1p(-size * size);
  const double middle = 2 / (std::numbers::pi * a) + logarithm / 2;
  double x = std::sqrt(std::sqrt(middle * middle - logarithm / a) - middle);
  for (int step = 0; step < 5; ++step) {
    const double excess = size < 0.5 ? std::erf(x) - size : (1 - size) - std::erfc(x);
    x -= excess / (2 * std::numbers::inv_sqrtpi * std::exp(-x * x));
  }
  return std::copysign(x, y);
}

Tensor rounding_op(std::string_view op, Unary function, const Tensor& x) {
  return record_without_gradient(op, {x}, map(op, function, x.array()));
}

}  // namespace

// The slope at 0 is 0.
Tensor abs(const Tensor& x) {
  return unary_op("Abs", Unary::abs, x, [](const Operands& at) { return at.grad * sign(at.x); });
}

// Zeros, where rounding gives None.
Tensor sign(const Tensor& x) {
  return unary_op("Sign", Unary::sign, x, [](const Operands& at) { return zeros_like(at.x); });
}

Tensor square(const Tensor& x) {
  return unary_op("Square", Unary::square, x, [](const Operands& at) { return at.grad * (at.x * 2); });
}

Tensor sqrt(const Tensor& x) {
  return unary_op("Sqrt", Unary::sqrt, x, [](const Operands& at) { return sqrt_grad(at.grad, at.result); });
}

Tensor rsqrt(const Tensor& x) {
  return unary_op("Rsqrt", Unary::rsqrt, x,
                  [](const Operands& at) { return rsqrt_grad(at.grad, at.result); });
}

Tensor reciprocal(const Tensor& x) {
  return unary_op("Reciprocal", Unary::reciprocal, x,
                  [](const Operands& at) { return reciprocal_grad(at.grad, at.result); });
}

Tensor exp(const Tensor& x) {
  return unary_op("Exp", Unary::exp, x, [](const Operands& at) { return at.grad * at.result; });
}

Tensor expm1(const Tensor& x) {
  return unary_op("Expm1", Unary::expm1, x, [](const Operands& at) { return at.grad * exp(at.x); });
}

Tensor log(const Tensor& x) {
  return unary_op("Log", Unary::log, x, [](const Operands& at) { return at.grad * reciprocal(at.x); });
}

Tensor log1p(const Tensor& x) {
  return unary_op("Log1p", Unary::log1p, x,
                  [](const Operands& at) { return at.grad * reciprocal(1 + at.x); });
}

Tensor erf(const Tensor& x) {
  return unary_op("Erf", Unary::erf, x, [](const Operands& at) { return at.grad * erf_slope(at.x); });
}

Tensor erfc(const Tensor& x) {
  return unary_op("Erfc", Unary::erfc, x, [](const Operands& at) { return -at.grad * erf_slope(at.x); });
}

Tensor erfinv(const Tensor& x) {
  require_floating("Erfinv", x.array());
  std::vector<double> elements = x.array().to_doubles();
  for (double& element : elements) element = inverse_erf(element);
  return record("Erfinv", {x}, Array::from_doubles(x.dtype(), x.shape(), elements),
                [](const Backward& pass) -> Tensors { return {pass.grad() / erf_slope(pass.result())}; });
}

Tensor lgamma(const Tensor& x) {
  return unary_op("Lgamma", Unary::lgamma, x, [](const Operands& at) { return at.grad * digamma(at.x); });
}

Tensor digamma(const Tensor& x) { return polygamma("Digamma", 0, x); }

Tensor polygamma(int order, const Tensor& x) { return polygamma("Polygamma", order, x); }

Tensor sin(const Tensor& x) {
  return unary_op("Sin", Unary::sin, x, [](const Operands& at) { return at.grad * cos(at.x); });
}

Tensor cos(const Tensor& x) {
  return unary_op("Cos", Unary::cos, x, [](const Operands& at) { return -at.grad * sin(at.x); });
}

Tensor tan(const Tensor& x) {
  return unary_op("Tan", Unary::tan, x, [](const Operands& at) { return at.grad * (1 + square(at.result)); });
}

Tensor asin(const Tensor& x) {
  return unary_op("Asin", Unary::asin, x,
                  [](const Operands& at) { return at.grad * rsqrt(1 - square(at.x)); });
}

Tensor acos(const Tensor& x) {
  return unary_op("Acos", Unary::acos, x,
                  [](const Operands& at) { return -at.grad * rsqrt(1 - square(at.x)); });
}

Tensor atan(const Tensor& x) {
  return unary_op("Atan", Unary::atan, x, [](const Operands& at) { return at.grad / (1 + square(at.x)); });
}

Tensor sinh(const Tensor& x) {
  return unary_op("Sinh", Unary::sinh, x, [](const Operands& at) { return at.grad * cosh(at.x); });
}

Tensor cosh(const Tensor& x) {
  return unary_op("Cosh", Unary::cosh, x, [](const Operands& at) { return at.grad * sinh(at.x); });
}

Tensor asinh(const Tensor& x) {
  return unary_op("Asinh", Unary::asinh, x, [](const Operands& at) { return at.grad / cosh(at.result); });
}

Tensor acosh(const Tensor& x) {
  return unary_op("Acosh", Unary::acosh, x, [](const Operands& at) { return at.grad / sinh(at.result); });
}

Tensor atanh(const Tensor& x) {
  return unary_op("Atanh", Unary::atanh, x, [](const Operands& at) { return at.grad / (1 - square(at.x)); });
}

Tensor round(const Tensor& x) { return rounding_op("Round", Unary::round, x); }
Tensor rint(const Tensor& x) { return rounding_op("Rint", Unary::round, x); }
Tensor floor(const Tensor& x) { return rounding_op("Floor", Unary::floor, x); }
Tensor ceil(const Tensor& x) { return rounding_op("Ceil", Unary::ceil, x); }

}  // namespace whygrad::ops
