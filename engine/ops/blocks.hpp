#pragma once

#include "engine/ops/types.hpp"
#include "engine/tensor/movement.hpp"

namespace whygrad::ops {

using tensor::Blocks;

// The two ops that every gather and scatter comes down to; each is the other's gradient. The first input is
// the data, and any others are the indices that `blocks` was made from.
Tensor take_blocks(std::string_view op, autodiff::Inputs inputs, const Blocks& blocks, Shape shape);
Tensor add_blocks(std::string_view op, autodiff::Inputs inputs, const Blocks& blocks, Shape shape);

// These check the indices and give the blocks that they pick from an array of `shape`. Axes are resolved.

// The same `indices` for every line along `axis`, or for each of the first `batch_dims` axes its own.
Blocks blocks_along(std::string_view op, const Shape& shape, const Array& indices, std::int64_t axis,
                    std::int64_t batch_dims = 0);
// Each line along `axis` has its own indices.
Blocks elements_along(std::string_view op, const Shape& shape, const Array& indices, std::int64_t axis);
// The last axis of `indices` holds coordinates.
Blocks blocks_at(std::string_view op, const Shape& shape, const Array& indices, std::int64_t batch_dims = 0);

// The extents from `begin` up to `end`, which by default is the last.
Shape part_of(const Shape& shape, std::int64_t begin, std::int64_t end = -1);
Shape joined(Shape first, const Shape& second);

}  // namespace whygrad::ops
