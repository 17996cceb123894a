#pragma once

#include "engine/ops/types.hpp"
#include "engine/tensor/elementwise.hpp"

namespace whygrad::ops {

using tensor::Binary;
using tensor::Unary;

// What the gradient of an elementwise op is made from. With one input, `y` is `x` again.
struct Operands {
  const Tensor& grad;
  const Tensor& x;
  const Tensor& y;
  const Tensor& result;
};
using Partial = Tensor (*)(const Operands&);

// An op from its kernel and its gradient for each input.
Tensor unary_op(std::string_view op, Unary function, const Tensor& x, Partial for_x);
Tensor binary_op(std::string_view op, Binary function, const Tensor& x, const Tensor& y, Partial for_x,
                 Partial for_y);

}  // namespace whygrad::ops
