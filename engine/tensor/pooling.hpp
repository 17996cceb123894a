#pragma once

#include "engine/tensor/array.hpp"
#include "engine/tensor/sliding_window.hpp"

// Pooling and its adjoints, over floating arrays that fit the window. Padding takes no part.
namespace whygrad::tensor {

Array average_pool(const SlidingWindow& window, const Array& input);
Array average_pool_for_input(const SlidingWindow& window, const Array& grad);

Array max_pool(const SlidingWindow& window, const Array& input);
// Each window's gradient goes to its first largest element of `input`.
Array max_pool_for_input(const SlidingWindow& window, const Array& input, const Array& grad);
// Reads `values`, which has the input's shape, at those same elements.
Array take_at_maxima(const SlidingWindow& window, const Array& input, const Array& values);

}  // namespace whygrad::tensor
