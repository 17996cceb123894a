#pragma once

#include <cstdint>

#include "engine/tensor/cpu.hpp"

// The inner loops of convolution, pooling and resizing, over the channels of one pixel.
namespace whygrad::tensor {

template <typename T>
WHYGRAD_VECTORIZED void add_scaled(T* sum, const T* x, T scale, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) sum[i] += x[i] * scale;
}

template <typename T>
WHYGRAD_VECTORIZED void multiply_add(T* sum, const T* a, const T* b, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) sum[i] += a[i] * b[i];
}

}  // namespace whygrad::tensor
