#pragma once

#include <string_view>

#include "engine/tensor/array.hpp"

namespace whygrad::tensor {

enum class Unary : std::uint8_t {
  // For any numeric dtype
  negate,
  abs,
  sign,
  square,
  relu,
  relu6,
  round,
  floor,
  ceil,
  // For floating dtypes
  sqrt,
  rsqrt,
  reciprocal,
  exp,
  expm1,
  log,
  log1p,
  erf,
  erfc,
  lgamma,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  sigmoid,
  softplus,
  softsign,
  elu,
};

enum class Binary : std::uint8_t {
  // For any numeric dtype. NaN wins a maximum or a minimum.
  add,
  subtract,
  multiply,
  floor_divide,
  floor_mod,
  pow,
  maximum,
  minimum,
  squared_difference,
  // For floating dtypes
  divide,
  divide_no_nan,
  multiply_no_nan,
  xlogy,
  xlog1py,
  xdivy,
  atan2,
  polygamma,  // (order, x)
  // (gradient, the op's result): one pass where the formula would take three
  sqrt_grad,
  rsqrt_grad,
  reciprocal_grad,
  tanh_grad,
  sigmoid_grad,
  relu_grad,
  relu6_grad,
  elu_grad,
};

enum class Comparison : std::uint8_t { equal, not_equal, less, less_equal, greater, greater_equal };
enum class Logic : std::uint8_t { both, either };

// Operands broadcast. `op` is the name that errors give.
Array map(std::string_view op, Unary function, const Array& x);
Array map(std::string_view op, Binary function, const Array& x, const Array& y);
Array map(std::string_view op, Comparison comparison, const Array& x, const Array& y);
Array map(std::string_view op, Logic logic, const Array& x, const Array& y);
Array select(std::string_view op, const Array& condition, const Array& x, const Array& y);

// Throws an error that names the op and both shapes if they do not broadcast.
Shape broadcast_or_throw(std::string_view op, const Shape& a, const Shape& b);

}  // namespace whygrad::tensor
