#include <algorithm>

#include <fmt/core.h>

#include "engine/ops/blocks.hpp"
#include "engine/ops/core.hpp"
#include "engine/tensor/elementwise.hpp"
#include "engine/tensor/reduce.hpp"

namespace whygrad::ops {
namespace {

struct Segments {
  Blocks blocks;
  Shape shape;  // of the result

  Segments(std::string_view op, const Tensor& data, const Tensor& ids, std::int64_t count) {
    tensor::require_numeric(op, data.array());
    tensor::require_integer(op, ids.array());
    if (ids.rank() > data.rank() || part_of(data.shape(), 0, ids.rank()) != ids.shape()) {
      throw tensor::invalid_argument(fmt::format("`{}`: shape {} does not begin with the ids' shape {}", op,
                                                 tensor::describe(data.shape()),
                                                 tensor::describe(ids.shape())));
    }
    if (const double last = ids.array().summary().max; ids.size() > 0 && last >= static_cast<double>(count)) {
      throw tensor::invalid_argument(
          fmt::format("`{}`: id {} is out of range for {} segments", op, last, count));
    }
    const Shape row = part_of(data.shape(), ids.rank());
    blocks = {ids.array(), tensor::element_count(row)};
    shape = joined({count}, row);
  }

  // How many rows each segment has, in a shape that broadcasts against the result.
  Array sizes(DType dtype) const {
    Shape column(shape.size(), 1);
    column.front() = shape.front();
    return write_blocks(Array::zeros(dtype, column), {blocks.numbers},
                        Array::full(dtype, blocks.numbers.shape(), 1), tensor::Scatter::add);
  }
};

std::int64_t sorted_segment_count(const Tensor& ids) {
  tensor::require_rank("segment ids", ids.array(), 1);
  const std::vector<std::int64_t> values = ids.array().to_integers();
  if (values.empty()) return 0;
  if (values.front() < 0 || values.back() == INT64_MAX || !std::is_sorted(values.begin(), values.end())) {
    throw tensor::invalid_argument("segment ids must be sorted and not negative",
                                   "the `unsorted_segment_` functions take any order");
  }
  return values.back() + 1;
}

// Equal extremes share the gradient.
Tensor segment_extreme(bool largest, const Tensor& data, const Tensor& ids, std::int64_t count,
                       bool zero_if_empty) {
  const std::string_view op = largest ? "UnsortedSegmentMax" : "UnsortedSegmentMin";
  const Segments segments(op, data, ids, count);
  const Array start = largest ? tensor::lowest(data.dtype()) : tensor::highest(data.dtype());
  Array result = write_blocks(broadcast(start, segments.shape), segments.blocks, data.array(),
                              largest ? tensor::Scatter::max : tensor::Scatter::min);
  if (zero_if_empty)
    result = select(op, cast(segments.sizes(DType::int64), DType::boolean), result,
                    Array::scalar(data.dtype(), 0));
  return record(op, {data, ids}, result, [blocks = segments.blocks](const Backward& pass) -> Tensors {
    const auto spread = [&](const Tensor& per_segment) {
      return take_blocks("GatherV2", {per_segment}, blocks, pass.input().shape());
    };
    const Tensor is_extreme = cast(equal(pass.input(), spread(pass.result())), pass.grad().dtype());
    const Tensor ties = add_blocks("UnsortedSegmentSum", {is_extreme}, blocks, pass.result().shape());
    return {spread(divide_no_nan(pass.grad(), ties)) * is_extreme};
  });
}

}  // namespace

Tensor unsorted_segment_sum(const Tensor& data, const Tensor& ids, std::int64_t count) {
  const Segments segments("UnsortedSegmentSum", data, ids, count);
  return add_blocks("UnsortedSegmentSum", {data, ids}, segments.blocks, segments.shape);
}

Tensor unsorted_segment_mean(const Tensor& data, const Tensor& ids, std::int64_t count) {
  const Tensor sums = unsorted_segment_sum(data, ids, count);
  return sums / maximum(constant(Segments("UnsortedSegmentSum", data, ids, count).sizes(data.dtype())), 1);
}

Tensor unsorted_segment_max(const Tensor& data, const Tensor& ids, std::int64_t count) {
  return segment_extreme(true, data, ids, count, false);
}
Tensor unsorted_segment_min(const Tensor& data, const Tensor& ids, std::int64_t count) {
  return segment_extreme(false, data, ids, count, false);
}

Tensor segment_sum(const Tensor& data, const Tensor& ids) {
  return unsorted_segment_sum(data, ids, sorted_segment_count(ids));
}
Tensor segment_mean(const Tensor& data, const Tensor& ids) {
  return unsorted_segment_mean(data, ids, sorted_segment_count(ids));
}
Tensor segment_max(const Tensor& data, const Tensor& ids) {
  return segment_extreme(true, data, ids, sorted_segment_count(ids), true);
}
Tensor segment_min(const Tensor& data, const Tensor& ids) {
  return segment_extreme(false, data, ids, sorted_segment_count(ids), true);
}

}  // namespace whygrad::ops
