#pragma once

#include "engine/ops/types.hpp"

namespace whygrad::ops {

// The first of equal elements wins.
Tensor argmax(const Tensor& x, std::int64_t axis = 0, DType dtype = DType::int64);
Tensor argmin(const Tensor& x, std::int64_t axis = 0, DType dtype = DType::int64);

Tensor sort(const Tensor& x, std::int64_t axis = -1, bool descending = false);
Tensor argsort(const Tensor& x, std::int64_t axis = -1, bool descending = false);  // int32, stable

// {values, int32 indices} along the last axis, largest first.
Tensors top_k(const Tensor& x, std::int64_t k);

// {values in order of first appearance, int32 index of each element among them}, and then {counts}.
Tensors unique(const Tensor& x);
Tensors unique_with_counts(const Tensor& x);

// Where each of `values` [..., m] would go in `sorted` [..., n]: int32.
Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right = false);

}  // namespace whygrad::ops
