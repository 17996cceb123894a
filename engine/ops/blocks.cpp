#include "engine/ops/blocks.hpp"

#include <fmt/core.h>

namespace whygrad::ops {
namespace {

std::int64_t checked_index(std::string_view op, std::int64_t index, const Shape& shape, std::int64_t axis) {
  if (index >= 0 && index < shape[axis]) return index;
  throw tensor::invalid_argument(fmt::format("`{}`: index {} is out of range for axis {} of shape {}", op,
                                             index, axis, tensor::describe(shape)));
}

std::int64_t batch_size(std::string_view op, const Shape& shape, const Array& indices,
                        std::int64_t batch_dims) {
  tensor::require_integer(op, indices);
  if (batch_dims < 0 || batch_dims > std::min(std::ssize(shape), indices.rank()) ||
      part_of(shape, 0, batch_dims) != part_of(indices.shape(), 0, batch_dims)) {
    throw tensor::invalid_argument(fmt::format("`{}`: shapes {} and {} do not share {} batch axes", op,
                                               tensor::describe(shape), tensor::describe(indices.shape()),
                                               batch_dims));
  }
  return tensor::element_count(part_of(shape, 0, batch_dims));
}

}  // namespace

Tensor take_blocks(std::string_view op, autodiff::Inputs inputs, const Blocks& blocks, Shape shape) {
  return record(op, inputs, read_blocks(inputs.front().array(), blocks, std::move(shape)),
                [blocks](const Backward& pass) -> Tensors {
                  return {add_blocks("UnsortedSegmentSum", {pass.grad()}, blocks, pass.input().shape())};
                });
}

Tensor add_blocks(std::string_view op, autodiff::Inputs inputs, const Blocks& blocks, Shape shape) {
  const Array& values = inputs.front().array();
  tensor::require_numeric(op, values);
  return record(
      op, inputs,
      write_blocks(Array::zeros(values.dtype(), std::move(shape)), blocks, values, tensor::Scatter::add),
      [blocks](const Backward& pass) -> Tensors {
        return {take_blocks("GatherV2", {pass.grad()}, blocks, pass.input().shape())};
      });
}

Blocks blocks_along(std::string_view op, const Shape& shape, const Array& indices, std::int64_t axis,
                    std::int64_t batch_dims) {
  const std::int64_t batches = batch_size(op, shape, indices, batch_dims);
  const tensor::AxisView view = tensor::view_around(shape, axis);
  const std::int64_t count = batches == 0 ? 0 : indices.size() / batches;
  Blocks blocks{Array::uninitialized(DType::int64, {view.outer, count}), view.inner};
  auto* next = blocks.numbers.mutable_data<std::int64_t>();
  for (std::int64_t line = 0; count > 0 && line < view.outer; ++line) {
    const auto* picked = indices.data<std::int64_t>() + line / (view.outer / batches) * count;
    for (std::int64_t i = 0; i < count; ++i)
      *next++ = line * view.extent + checked_index(op, picked[i], shape, axis);
  }
  return blocks;
}

Blocks elements_along(std::string_view op, const Shape& shape, const Array& indices, std::int64_t axis) {
  tensor::require_integer(op, indices);
  const tensor::AxisView view = tensor::view_around(shape, axis);
  const std::int64_t per_outer = indices.shape()[axis] * view.inner;
  Blocks blocks{Array::uninitialized(DType::int64, indices.shape())};
  for (std::int64_t i = 0; i < indices.size(); ++i) {
    const std::int64_t line = i / per_outer * view.inner + i % view.inner;
    blocks.numbers.mutable_data<std::int64_t>()[i] =
        view.position(line, checked_index(op, indices.data<std::int64_t>()[i], shape, axis));
  }
  return blocks;
}

Blocks blocks_at(std::string_view op, const Shape& shape, const Array& indices, std::int64_t batch_dims) {
  const std::int64_t batches = batch_size(op, shape, indices, batch_dims);
  tensor::require_min_rank(op, indices, batch_dims + 1);
  const std::int64_t end = batch_dims + indices.shape().back();
  if (end > std::ssize(shape)) {
    throw tensor::invalid_argument(
        fmt::format("`{}`: indices of shape {} have too many coordinates for shape {}", op,
                    tensor::describe(indices.shape()), tensor::describe(shape)));
  }
  Blocks blocks{Array::uninitialized(DType::int64, part_of(indices.shape(), 0, indices.rank() - 1)),
                tensor::element_count(part_of(shape, end))};
  const auto* coordinate = indices.data<std::int64_t>();
  for (std::int64_t i = 0; i < blocks.numbers.size(); ++i) {
    std::int64_t number = i / (blocks.numbers.size() / batches);
    for (std::int64_t axis = batch_dims; axis < end; ++axis)
      number = number * shape[axis] + checked_index(op, *coordinate++, shape, axis);
    blocks.numbers.mutable_data<std::int64_t>()[i] = number;
  }
  return blocks;
}

Shape part_of(const Shape& shape, std::int64_t begin, std::int64_t end) {
  return {shape.begin() + begin, end < 0 ? shape.end() : shape.begin() + end};
}

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace whygrad::ops
