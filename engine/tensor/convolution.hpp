#pragma once

#include "engine/tensor/array.hpp"
#include "engine/tensor/sliding_window.hpp"

// Convolutions and their two adjoints. The arrays are floating, of one dtype, and fit the window.
namespace whygrad::tensor {

// The filter is [window, input channels / groups, output channels].
Array convolve(const SlidingWindow& window, const Array& input, const Array& filter);
Array convolve_for_input(const SlidingWindow& window, const Array& filter, const Array& grad);
Array convolve_for_filter(const SlidingWindow& window, const Array& input, const Array& grad,
                          const Shape& filter);

// The filter is [window, input channels, multiplier].
Array depthwise(const SlidingWindow& window, const Array& input, const Array& filter);
Array depthwise_for_input(const SlidingWindow& window, const Array& filter, const Array& grad);
Array depthwise_for_filter(const SlidingWindow& window, const Array& input, const Array& grad,
                           const Shape& filter);

}  // namespace whygrad::tensor
