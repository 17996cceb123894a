#pragma once

#include <string_view>

#include "engine/ops/types.hpp"

namespace whygrad::ops {

// Gives `x` itself if it has that dtype.
Tensor cast(const Tensor& x, DType dtype);
Tensor identity(const Tensor& x);
Tensor stop_gradient(const Tensor& x);
// An identity that is declared non-differentiable.
Tensor no_gradient(const Tensor& x);
// An identity that throws if `x`, or later its gradient, holds NaN or infinity.
Tensor check_numerics(const Tensor& x, std::string_view message);

Tensor shape_of(const Tensor& x, DType dtype = DType::int32);
Tensor size_of(const Tensor& x, DType dtype = DType::int32);
Tensor rank_of(const Tensor& x);

}  // namespace whygrad::ops
