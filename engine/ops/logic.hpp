#pragma once

#include "engine/ops/types.hpp"

namespace whygrad::ops {

Tensor equal(const Tensor& x, const Tensor& y);
Tensor not_equal(const Tensor& x, const Tensor& y);
Tensor less(const Tensor& x, const Tensor& y);
Tensor less_equal(const Tensor& x, const Tensor& y);
Tensor greater(const Tensor& x, const Tensor& y);
Tensor greater_equal(const Tensor& x, const Tensor& y);

Tensor logical_and(const Tensor& x, const Tensor& y);
Tensor logical_or(const Tensor& x, const Tensor& y);
Tensor logical_xor(const Tensor& x, const Tensor& y);
Tensor logical_not(const Tensor& x);

Tensor is_nan(const Tensor& x);
Tensor is_inf(const Tensor& x);
Tensor is_finite(const Tensor& x);

// All three broadcast.
Tensor where(const Tensor& condition, const Tensor& x, const Tensor& y);
// The coordinates of the nonzero elements: int64 [count, rank].
Tensor where(const Tensor& condition);

}  // namespace whygrad::ops
