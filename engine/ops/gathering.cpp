#include <algorithm>

#include <fmt/core.h>

#include "engine/autodiff/slices.hpp"
#include "engine/ops/blocks.hpp"
#include "engine/ops/core.hpp"
#include "engine/tensor/assignment.hpp"

namespace whygrad::ops {
namespace {

using tensor::Scatter;

Shape shape_picked_by(const Shape& shape, const Tensor& indices, std::int64_t batch_dims) {
  return joined(part_of(indices.shape(), 0, indices.rank() - 1),
                part_of(shape, batch_dims + indices.extent(-1)));
}

Blocks scatter_blocks(std::string_view op, const Shape& shape, const Tensor& indices, const Tensor& updates) {
  tensor::element_count(shape);  // throws if it is too large
  Blocks blocks = blocks_at(op, shape, indices.array());
  if (const Shape needed = shape_picked_by(shape, indices, 0); updates.shape() != needed) {
    throw tensor::invalid_argument(fmt::format("`{}`: these indices need updates of shape {}, got {}", op,
                                               tensor::describe(needed), tensor::describe(updates.shape())));
  }
  return blocks;
}

Tensor scatter_into(std::string_view op, Scatter how, const Tensor& x, const Tensor& indices,
                    const Tensor& updates) {
  tensor::require_same_dtype(op, x.array(), updates.array());
  if (how != Scatter::replace) tensor::require_numeric(op, x.array());
  const Blocks blocks = scatter_blocks(op, x.shape(), indices, updates);
  return record(op, {x, indices, updates}, write_blocks(x.array().clone(), blocks, updates.array(), how),
                [how](const Backward& pass) -> Tensors {
                  const Tensor at_updates = gather_nd(pass.grad(), pass.input(1));
                  if (how == Scatter::replace)
                    return {tensor_scatter_nd_update(pass.grad(), pass.input(1), zeros_like(at_updates)),
                            Tensor(), at_updates};
                  return {pass.grad(), Tensor(), how == Scatter::add ? at_updates : -at_updates};
                });
}

// A lookup of whole rows, whose gradient TensorFlow gives as IndexedSlices.
Tensor take_rows(std::string_view op, const Tensor& table, const Tensor& indices, const Blocks& blocks,
                 Shape shape) {
  return record(
      op, {table, indices}, read_blocks(table.array(), blocks, std::move(shape)),
      [blocks](const Backward& pass) -> Tensors {
        const Shape& whole = pass.input().shape();
        const Tensor dense = add_blocks("UnsortedSegmentSum", {pass.grad()}, blocks, whole);
        if (!autodiff::SliceNotes::wanted()) return {dense};
        const Shape count{pass.input(1).size()};
        return {autodiff::SliceNotes::note(
            dense, {reshape(pass.grad(), joined(count, part_of(whole, 1))), reshape(pass.input(1), count)})};
      });
}

}  // namespace

Tensor gather(const Tensor& params, const Tensor& indices, std::int64_t axis, std::int64_t batch_dims) {
  if (batch_dims < 0) batch_dims += indices.rank();
  const bool takes_rows = axis == 0;  // TensorFlow does not see that a negative axis may be the first
  axis = tensor::resolve_axis("GatherV2", axis, params.rank());
  if (axis < batch_dims)
    throw tensor::invalid_argument(
        fmt::format("`GatherV2`: axis {} is one of the {} batch axes", axis, batch_dims));
  const Blocks blocks = blocks_along("GatherV2", params.shape(), indices.array(), axis, batch_dims);
  const Shape leading = joined(part_of(params.shape(), 0, axis), part_of(indices.shape(), batch_dims));
  Shape shape = joined(leading, part_of(params.shape(), axis + 1));
  if (takes_rows) return take_rows("GatherV2", params, indices, blocks, std::move(shape));
  return take_blocks("GatherV2", {params, indices}, blocks, std::move(shape));
}

Tensor gather_nd(const Tensor& params, const Tensor& indices, std::int64_t batch_dims) {
  const Blocks blocks = blocks_at("GatherNd", params.shape(), indices.array(), batch_dims);
  Shape shape = shape_picked_by(params.shape(), indices, batch_dims);
  if (batch_dims == 0 && indices.rank() == 2 && indices.extent(1) == 1)
    return take_rows("GatherNd", params, indices, blocks, std::move(shape));
  return take_blocks("GatherNd", {params, indices}, blocks, std::move(shape));
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::int64_t axis) {
  axis = tensor::resolve_axis("take_along_axis", axis, x.rank());
  tensor::require_rank("take_along_axis", indices.array(), x.rank());
  Shape shape = x.shape();
  shape[axis] = indices.extent(axis);
  if (!tensor::broadcasts_to(indices.shape(), shape)) {
    throw tensor::invalid_argument(fmt::format("`take_along_axis`: incompatible shapes {} and {}",
                                               tensor::describe(x.shape()),
                                               tensor::describe(indices.shape())));
  }
  return take_blocks("GatherV2", {x, indices},
                     elements_along("take_along_axis", x.shape(), broadcast(indices.array(), shape), axis),
                     shape);
}

Tensor boolean_mask(const Tensor& x, const Tensor& mask, std::int64_t axis) {
  axis = tensor::resolve_axis("boolean_mask", axis, x.rank());
  const std::int64_t end = axis + mask.rank();
  if (mask.rank() == 0 || end > x.rank() || part_of(x.shape(), axis, end) != mask.shape()) {
    throw tensor::value_error(fmt::format("`boolean_mask`: a mask of shape {} does not fit shape {}",
                                          tensor::describe(mask.shape()), tensor::describe(x.shape())));
  }
  const Array flags = cast(mask.array(), DType::boolean);
  std::vector<std::int64_t> kept;
  for (std::int64_t i = 0; i < flags.size(); ++i) {
    if (flags.data<tensor::Bool>()[i] != 0) kept.push_back(i);
  }
  const auto with_extent = [&](std::int64_t extent) {
    return joined(joined(part_of(x.shape(), 0, axis), {extent}), part_of(x.shape(), end));
  };
  const Array indices = Array::from_integers(DType::int64, {std::ssize(kept)}, kept);
  return take_blocks("GatherV2", {x, cast(mask, DType::boolean)},
                     blocks_along("boolean_mask", with_extent(mask.size()), indices, axis),
                     with_extent(indices.size()));
}

Tensor scatter_nd(const Tensor& indices, const Tensor& updates, const Shape& shape) {
  return add_blocks("ScatterNd", {updates, indices}, scatter_blocks("ScatterNd", shape, indices, updates),
                    shape);
}

Tensor tensor_scatter_nd_update(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  return scatter_into("TensorScatterUpdate", Scatter::replace, x, indices, updates);
}

void scatter_assign(Tensor& x, const Tensor& indices, const Tensor& updates) {
  constexpr std::string_view op = "TensorScatterUpdate";
  const Blocks blocks = blocks_at(op, x.shape(), indices.array(), 0);
  const Shape shape = shape_picked_by(x.shape(), indices, 0);
  tensor::require_same_dtype(op, x.array(), updates.array());
  if (!tensor::broadcasts_to(updates.shape(), shape)) {
    throw tensor::invalid_argument(
        fmt::format("`{}`: a value of shape {} does not fit a selection of shape {}", op,
                    tensor::describe(updates.shape()), tensor::describe(shape)));
  }
  tensor::assign_blocks(x.mutable_array(), blocks, broadcast(updates.array(), shape));
  x = record_without_gradient(op, {x, indices, updates}, x.array());
}

Tensor tensor_scatter_nd_add(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  return scatter_into("TensorScatterAdd", Scatter::add, x, indices, updates);
}

Tensor tensor_scatter_nd_sub(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  return scatter_into("TensorScatterSub", Scatter::subtract, x, indices, updates);
}

}  // namespace whygrad::ops
