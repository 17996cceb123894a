#pragma once

#include "engine/ops/types.hpp"

namespace whygrad::ops {

Tensor add(const Tensor& x, const Tensor& y);  // joins strings too
Tensor subtract(const Tensor& x, const Tensor& y);
Tensor multiply(const Tensor& x, const Tensor& y);
Tensor divide(const Tensor& x, const Tensor& y);  // Python's `/`: integers give floats
Tensor floor_divide(const Tensor& x, const Tensor& y);
Tensor floor_mod(const Tensor& x, const Tensor& y);
Tensor pow(const Tensor& x, const Tensor& y);
Tensor pow(const Tensor& x, double y);
Tensor negative(const Tensor& x);
Tensor add_n(const Tensors& terms);

Tensor maximum(const Tensor& x, const Tensor& y);
Tensor minimum(const Tensor& x, const Tensor& y);
Tensor maximum(const Tensor& x, double y);
Tensor minimum(const Tensor& x, double y);
Tensor clip_by_value(const Tensor& x, const Tensor& low, const Tensor& high);

Tensor squared_difference(const Tensor& x, const Tensor& y);
Tensor divide_no_nan(const Tensor& x, const Tensor& y);
Tensor multiply_no_nan(const Tensor& x, const Tensor& y);
Tensor xlogy(const Tensor& x, const Tensor& y);
Tensor xlog1py(const Tensor& x, const Tensor& y);
Tensor xdivy(const Tensor& x, const Tensor& y);
Tensor atan2(const Tensor& y, const Tensor& x);

}  // namespace whygrad::ops

// Beside Tensor, so that they are found from any namespace. A number takes the tensor's dtype.
namespace whygrad::autodiff {

Tensor operator-(const Tensor& x);
Tensor operator+(const Tensor& x, const Tensor& y);
Tensor operator-(const Tensor& x, const Tensor& y);
Tensor operator*(const Tensor& x, const Tensor& y);
Tensor operator/(const Tensor& x, const Tensor& y);
Tensor operator+(const Tensor& x, double y);
Tensor operator-(const Tensor& x, double y);
Tensor operator*(const Tensor& x, double y);
Tensor operator/(const Tensor& x, double y);
Tensor operator+(double x, const Tensor& y);
Tensor operator-(double x, const Tensor& y);
Tensor operator*(double x, const Tensor& y);
Tensor operator/(double x, const Tensor& y);

}  // namespace whygrad::autodiff
