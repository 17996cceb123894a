#pragma once

#include <optional>

#include "engine/ops/types.hpp"

namespace whygrad::ops {

// No value means every axis; an empty list means none. Write one axis as `Axes{1}`.
using ReducedAxes = std::optional<Axes>;

Tensor reduce_sum(const Tensor& x, const ReducedAxes& axes = {}, bool keepdims = false);
Tensor reduce_mean(const Tensor& x, const ReducedAxes& axes = {}, bool keepdims = false);
Tensor reduce_prod(const Tensor& x, const ReducedAxes& axes = {}, bool keepdims = false);
Tensor reduce_max(const Tensor& x, const ReducedAxes& axes = {}, bool keepdims = false);
Tensor reduce_min(const Tensor& x, const ReducedAxes& axes = {}, bool keepdims = false);
Tensor reduce_all(const Tensor& x, const ReducedAxes& axes = {}, bool keepdims = false);
Tensor reduce_any(const Tensor& x, const ReducedAxes& axes = {}, bool keepdims = false);
Tensor reduce_logsumexp(const Tensor& x, const ReducedAxes& axes = {}, bool keepdims = false);
Tensor reduce_variance(const Tensor& x, const ReducedAxes& axes = {}, bool keepdims = false);
Tensor reduce_std(const Tensor& x, const ReducedAxes& axes = {}, bool keepdims = false);
Tensor count_nonzero(const Tensor& x, const ReducedAxes& axes = {}, bool keepdims = false);

// The vector norm over all of `axes`, which for two axes and order 2 is the Frobenius norm.
// The order is positive, and may be infinite.
Tensor norm(const Tensor& x, double order = 2, const ReducedAxes& axes = {}, bool keepdims = false);

Tensor cumsum(const Tensor& x, std::int64_t axis = 0, bool exclusive = false, bool reverse = false);
Tensor cumprod(const Tensor& x, std::int64_t axis = 0, bool exclusive = false, bool reverse = false);

}  // namespace whygrad::ops
