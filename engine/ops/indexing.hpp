#pragma once

#include <optional>
#include <vector>

#include "engine/ops/types.hpp"

namespace whygrad::ops {

// One item between Python's square brackets.
struct Index {
  enum class Kind : std::uint8_t { range, element, new_axis, ellipsis };

  Kind kind = Kind::range;
  std::optional<std::int64_t> start;  // also the element
  std::optional<std::int64_t> stop;
  std::int64_t step = 1;

  static Index at(std::int64_t position) { return {Kind::element, position}; }
};

Tensor strided_slice(const Tensor& x, const std::vector<Index>& indices);
// A copy of `x` in which that slice holds `value`, broadcast.
Tensor strided_update(const Tensor& x, const std::vector<Index>& indices, const Tensor& value);
// The same for NumPy, which needs no gradient: it reuses the memory of `x` unless something else refers to
// it.
void strided_assign(Tensor& x, const std::vector<Index>& indices, const Tensor& value);
// A size of -1 runs to the end.
Tensor slice(const Tensor& x, const Shape& begin, const Shape& size);

// Negative indices are errors, as in TensorFlow.
Tensor gather(const Tensor& params, const Tensor& indices, std::int64_t axis = 0,
              std::int64_t batch_dims = 0);
Tensor gather_nd(const Tensor& params, const Tensor& indices, std::int64_t batch_dims = 0);
// NumPy's: `indices` has the shape of `x` but along `axis`.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::int64_t axis);
Tensor boolean_mask(const Tensor& x, const Tensor& mask, std::int64_t axis = 0);

Tensor scatter_nd(const Tensor& indices, const Tensor& updates, const Shape& shape);
Tensor tensor_scatter_nd_update(const Tensor& x, const Tensor& indices, const Tensor& updates);
// As `strided_assign` is to `strided_update`.
void scatter_assign(Tensor& x, const Tensor& indices, const Tensor& updates);
Tensor tensor_scatter_nd_add(const Tensor& x, const Tensor& indices, const Tensor& updates);
Tensor tensor_scatter_nd_sub(const Tensor& x, const Tensor& indices, const Tensor& updates);

// Rows with a negative id are dropped.
Tensor unsorted_segment_sum(const Tensor& data, const Tensor& ids, std::int64_t count);
Tensor unsorted_segment_mean(const Tensor& data, const Tensor& ids, std::int64_t count);
Tensor unsorted_segment_max(const Tensor& data, const Tensor& ids, std::int64_t count);
Tensor unsorted_segment_min(const Tensor& data, const Tensor& ids, std::int64_t count);
// The ids are sorted, and the last gives the count. An empty segment is 0.
Tensor segment_sum(const Tensor& data, const Tensor& ids);
Tensor segment_mean(const Tensor& data, const Tensor& ids);
Tensor segment_max(const Tensor& data, const Tensor& ids);
Tensor segment_min(const Tensor& data, const Tensor& ids);

}  // namespace whygrad::ops
