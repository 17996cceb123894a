#pragma once

#include <string_view>

#include "engine/ops/types.hpp"

namespace whygrad::ops {

// Over the last two axes; the others broadcast.
Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a = false, bool transpose_b = false);
Tensor matvec(const Tensor& a, const Tensor& b, bool transpose_a = false);
Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& axes_a, const Axes& axes_b);
// Contracts the last `count` axes of `a` with the first of `b`.
Tensor tensordot(const Tensor& a, const Tensor& b, std::int64_t count);
Tensor einsum(std::string_view equation, const Tensors& operands);

}  // namespace whygrad::ops
