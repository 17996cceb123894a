#pragma once

#include "engine/tensor/array.hpp"

namespace whygrad::tensor {

// A strided part of a contiguous array. Slices, transposes, reversals, broadcasts and tiles are windows.
struct Window {
  Shape shape;
  Shape strides;
  std::int64_t offset = 0;

  static Window whole(const Shape& shape) { return {shape, strides_of(shape)}; }
  // Keeps `count` elements of one axis.
  Window& narrow(std::int64_t axis, std::int64_t start, std::int64_t count, std::int64_t step = 1);
};

Array read_window(const Array& x, const Window& window);
// `values` has as many elements as the window.
void write_window(Array& target, const Window& window, const Array& values);

// The caller has checked that the shapes agree.
Array broadcast(const Array& x, const Shape& shape);
Array permute(const Array& x, const Axes& permutation);
Array join(const std::vector<Array>& parts, std::int64_t axis);

// Blocks of consecutive elements, picked by number. Gathers, scatters, masks and sorts come down to these.
struct Blocks {
  Array numbers;  // int64; a negative number reads as zeros and is not written
  std::int64_t length = 1;
};

enum class Scatter : std::uint8_t { replace, add, subtract, max, min };

Array read_blocks(const Array& x, const Blocks& blocks, Shape shape);
// `target` is fresh. `values` holds one block for each number.
Array write_blocks(Array target, const Blocks& blocks, const Array& values, Scatter how);

}  // namespace whygrad::tensor
