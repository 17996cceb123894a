#pragma once

#include <vector>

#include "engine/tensor/array.hpp"

// Normalization of each channel, which is the last axis, by its statistics over all other axes.
// The caller has checked that `scale` and `offset` have one element per channel, and the dtype of `x`.
namespace whygrad::tensor {

// {result, mean, variance}.
std::vector<Array> batch_norm(const Array& x, const Array& scale, const Array& offset, double epsilon);

// The gradients of {x, scale, offset}.
std::vector<Array> batch_norm_gradients(const Array& grad, const Array& x, const Array& scale,
                                        double epsilon);

}  // namespace whygrad::tensor
