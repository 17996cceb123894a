#pragma once

#include "engine/ops/types.hpp"
#include "engine/tensor/sliding_window.hpp"

// Inputs are [batch, one to three spatial axes, channels].
namespace whygrad::ops {

using tensor::Sliding;

// The filter is [window, input channels / groups, output channels].
Tensor convolution(const Tensor& input, const Tensor& filter, const Sliding& sliding = {});

// The adjoint of a convolution whose input has `output_shape`: the filter is [window, output, input
// channels].
Tensor convolution_transpose(const Tensor& input, const Tensor& filter, const Shape& output_shape,
                             const Sliding& sliding = {});

// The filter is [window, input channels, multiplier].
Tensor depthwise_convolution(const Tensor& input, const Tensor& filter, const Sliding& sliding = {});

// `size` has one entry per spatial axis. Empty strides are ones here too.
Tensor max_pool(const Tensor& input, const Shape& size, const Sliding& sliding);
Tensor average_pool(const Tensor& input, const Shape& size, const Sliding& sliding);

}  // namespace whygrad::ops
