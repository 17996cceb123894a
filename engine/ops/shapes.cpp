#include "engine/ops/shapes.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "engine/autodiff/primitives.hpp"
#include "engine/autodiff/slices.hpp"
#include "engine/ops/blocks.hpp"
#include "engine/ops/core.hpp"
#include "engine/tensor/memory.hpp"

namespace whygrad::ops {
namespace {

namespace primitives = autodiff::primitives;
using tensor::describe;
using tensor::invalid_argument;
using tensor::resolve_axis;
using tensor::Window;

// Checks that all parts have the dtype of the first, and its shape but for `free_axis`.
void require_alike(std::string_view op, const Tensors& parts, std::optional<std::int64_t> free_axis) {
  for (const Tensor& part : parts) {
    tensor::require_same_dtype(op, parts.front().array(), part.array());
    Shape expected = parts.front().shape();
    if (free_axis && part.rank() == std::ssize(expected)) expected[*free_axis] = part.shape()[*free_axis];
    if (part.shape() != expected)
      throw invalid_argument(fmt::format("`{}`: incompatible shapes {} and {}", op,
                                         describe(parts.front().shape()), describe(part.shape())));
  }
}

// Each part takes more memory as a value of the Trace than its elements may.
void require_room_for_parts(std::int64_t count) { const tensor::Reservation room(count, 512); }

std::vector<Array> pieces_of(const Tensor& x, const Shape& sizes, std::int64_t axis) {
  std::vector<Array> pieces;
  std::int64_t start = 0;
  for (const std::int64_t size : sizes) {
    pieces.push_back(read_window(x.array(), Window::whole(x.shape()).narrow(axis, start, size)));
    start += size;
  }
  return pieces;
}

Tensors split_op(std::string_view op, const Tensor& x, const Shape& sizes, std::int64_t axis) {
  return record_many(op, {x}, pieces_of(x, sizes, axis), [axis](const Backward& pass) -> Tensors {
    return {concat({pass.grads.begin(), pass.grads.end()}, axis)};
  });
}

// Position `i` of the result along `axis` comes from `source_of(i)`, which is called in order.
Tensor rearrange(std::string_view op, const Tensor& x, std::int64_t axis, std::int64_t extent,
                 const std::function<std::int64_t(std::int64_t)>& source_of) {
  Array sources = Array::uninitialized(DType::int64, {extent});
  for (std::int64_t i = 0; i < extent; ++i) sources.mutable_data<std::int64_t>()[i] = source_of(i);
  Shape shape = x.shape();
  shape[axis] = extent;
  return take_blocks(op, {x}, blocks_along(op, x.shape(), sources, axis), shape);
}

// Sums and products that would overflow come out too large to allocate instead.
std::int64_t saturating_sum(std::int64_t a, std::int64_t b) { return b > INT64_MAX - a ? INT64_MAX : a + b; }

Tensor mirror_pad(Tensor x, const Paddings& paddings, bool repeats_edge) {
  const std::int64_t edge = repeats_edge ? 1 : 0;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t before = paddings[axis].first;
    const std::int64_t after = paddings[axis].second;
    const std::int64_t extent = x.extent(axis);
    if (before == 0 && after == 0) continue;
    if (std::max(before, after) >= extent + edge)
      throw invalid_argument(
          fmt::format("`MirrorPad`: axis {} of shape {} is too short to mirror {} elements", axis,
                      describe(x.shape()), std::max(before, after)));
    x = rearrange("MirrorPad", x, axis, before + extent + after, [=](std::int64_t i) {
      const std::int64_t inside = i - before;
      if (inside < 0) return -inside - edge;
      return inside < extent ? inside : 2 * (extent - 1) - inside + edge;
    });
  }
  return x;
}

// Sliced gradients stay sliced: each part gets its columns of every row, or along axis 0 its own rows.
Tensors split_gradient(const Tensor& gradient, const Shape& sizes, std::int64_t axis) {
  using autodiff::SliceNotes;
  Tensors parts = split_op("SplitV", gradient, sizes, axis);
  const std::optional<autodiff::Slices> slices = SliceNotes::find(gradient);
  if (!slices) return parts;
  const Tensors columns = axis > 0 ? split_op("SplitV", slices->values, sizes, axis) : Tensors();
  double first_row = 0;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (axis > 0) {
      SliceNotes::note(parts[part], {columns[part], slices->indices});
      continue;
    }
    const Tensor rows = slices->indices - first_row;
    const Tensor own = logical_and(greater_equal(rows, scalar_like(rows, 0)),
                                   less(rows, scalar_like(rows, static_cast<double>(sizes[part]))));
    SliceNotes::note(parts[part], {boolean_mask(slices->values, own), boolean_mask(rows, own)});
    first_row += static_cast<double>(sizes[part]);
  }
  return parts;
}

}  // namespace

Tensor reshape(const Tensor& x, Shape shape) {
  if (const auto unknown = std::find(shape.begin(), shape.end(), -1); unknown != shape.end()) {
    const std::string asked = describe(shape);
    *unknown = 1;
    const bool has_negative = *std::min_element(shape.begin(), shape.end()) < 0;
    const std::int64_t known = has_negative ? 0 : tensor::element_count(shape);
    if (has_negative || (known == 0 ? x.size() != 0 : x.size() % known != 0)) {
      throw invalid_argument(fmt::format("`Reshape`: the {} elements of shape {} do not fill shape {}",
                                         x.size(), describe(x.shape()), asked));
    }
    if (known > 0) *unknown = x.size() / known;
  }
  return primitives::reshape("Reshape", x, std::move(shape));
}

Tensor expand_dims(const Tensor& x, std::int64_t axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + resolve_axis("ExpandDims", axis, x.rank() + 1), 1);
  return primitives::reshape("ExpandDims", x, std::move(shape));
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  constexpr std::int64_t dropped = -1;
  Shape shape = x.shape();
  for (const std::int64_t axis : axes) {
    const std::int64_t resolved = resolve_axis("Squeeze", axis, x.rank());
    if (x.extent(resolved) != 1)
      throw invalid_argument(
          fmt::format("`Squeeze`: axis {} of shape {} is not 1", axis, describe(x.shape())));
    shape[resolved] = dropped;
  }
  std::erase(shape, axes.empty() ? 1 : dropped);
  return primitives::reshape("Squeeze", x, std::move(shape));
}

Tensor transpose(const Tensor& x, Axes permutation) {
  Axes inverse(x.rank());
  std::iota(inverse.begin(), inverse.end(), 0);
  if (permutation.empty()) permutation.assign(inverse.rbegin(), inverse.rend());
  for (std::int64_t& axis : permutation) axis = resolve_axis("Transpose", axis, x.rank());
  if (!std::is_permutation(permutation.begin(), permutation.end(), inverse.begin(), inverse.end())) {
    throw invalid_argument(fmt::format("`Transpose`: {} is no permutation of the axes of shape {}",
                                       describe(permutation), describe(x.shape())));
  }
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) inverse[permutation[axis]] = axis;
  return record("Transpose", {x}, permute(x.array(), permutation),
                [inverse](const Backward& pass) -> Tensors { return {transpose(pass.grad(), inverse)}; });
}

Tensor matrix_transpose(const Tensor& x) {
  tensor::require_min_rank("matrix_transpose", x.array(), 2);
  Axes permutation(x.rank());
  std::iota(permutation.begin(), permutation.end(), 0);
  std::swap(permutation[x.rank() - 1], permutation[x.rank() - 2]);
  return transpose(x, permutation);
}

Tensor move_axis(const Tensor& x, std::int64_t from, std::int64_t to) {
  from = resolve_axis("Transpose", from, x.rank());
  to = resolve_axis("Transpose", to, x.rank());
  if (from == to) return x;
  Axes order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return transpose(x, order);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (!tensor::broadcasts_to(x.shape(), shape))
    throw invalid_argument(fmt::format("`BroadcastTo`: shape {} does not broadcast to {}",
                                       describe(x.shape()), describe(shape)));
  return primitives::broadcast(x, shape);
}

Tensor concat(const Tensors& parts, std::int64_t axis) {
  if (parts.empty()) throw invalid_argument("`ConcatV2` needs at least one tensor");
  if (parts.front().rank() == 0) throw invalid_argument("`ConcatV2` cannot join scalars", "use `tf.stack`");
  axis = resolve_axis("ConcatV2", axis, parts.front().rank());
  require_alike("ConcatV2", parts, axis);
  std::vector<Array> arrays;
  Shape sizes;
  for (const Tensor& part : parts) {
    arrays.push_back(part.array());
    sizes.push_back(part.extent(axis));
  }
  return record("ConcatV2", parts, join(arrays, axis),
                [sizes, axis](const Backward& pass) { return split_gradient(pass.grad(), sizes, axis); });
}

Tensor stack(const Tensors& parts, std::int64_t axis) {
  if (parts.empty()) throw invalid_argument("`Pack` needs at least one tensor");
  require_alike("Pack", parts, std::nullopt);
  return primitives::stack(parts, resolve_axis("Pack", axis, parts.front().rank() + 1));
}

Tensors unstack(const Tensor& x, std::int64_t axis) {
  axis = resolve_axis("Unpack", axis, x.rank());
  if (x.extent(axis) == 0) return {};
  require_room_for_parts(x.extent(axis));
  const Shape shape = joined(part_of(x.shape(), 0, axis), part_of(x.shape(), axis + 1));
  std::vector<Array> pieces = pieces_of(x, Shape(x.extent(axis), 1), axis);
  for (Array& piece : pieces) piece = piece.reshaped(shape);
  return record_many("Unpack", {x}, std::move(pieces), [axis](const Backward& pass) -> Tensors {
    return {stack({pass.grads.begin(), pass.grads.end()}, axis)};
  });
}

Tensors split(const Tensor& x, std::int64_t count, std::int64_t axis) {
  axis = resolve_axis("Split", axis, x.rank());
  if (count < 1 || x.extent(axis) % count != 0)
    throw invalid_argument(fmt::format("`Split`: axis {} of shape {} does not divide into {} equal parts",
                                       axis, describe(x.shape()), count));
  require_room_for_parts(count);
  return split_op("Split", x, Shape(count, x.extent(axis) / count), axis);
}

Tensors split_sizes(const Tensor& x, Shape sizes, std::int64_t axis) {
  axis = resolve_axis("SplitV", axis, x.rank());
  const std::string asked = describe(sizes);
  std::int64_t known = 0;
  for (const std::int64_t size : sizes) known = saturating_sum(known, std::max<std::int64_t>(size, 0));
  if (const auto rest = std::find(sizes.begin(), sizes.end(), -1); rest != sizes.end()) {
    *rest = x.extent(axis) - known;
    known = x.extent(axis);
  }
  if (sizes.empty() || known != x.extent(axis) || *std::min_element(sizes.begin(), sizes.end()) < 0) {
    throw invalid_argument(fmt::format("`SplitV`: the sizes {} do not add up to axis {} of shape {}", asked,
                                       axis, describe(x.shape())));
  }
  return split_op("SplitV", x, sizes, axis);
}

Tensor tile(const Tensor& x, const Shape& multiples) {
  if (std::ssize(multiples) != x.rank())
    throw invalid_argument(fmt::format("`Tile` needs a multiple for each axis of shape {}, got {}",
                                       describe(x.shape()), describe(multiples)));
  // Each axis is seen as two: the copy, and the place within it.
  const Shape strides = tensor::strides_of(x.shape());
  Window copies;
  Axes copy_axes;
  Shape shape;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    copies.shape.insert(copies.shape.end(), {multiples[axis], x.extent(axis)});
    copies.strides.insert(copies.strides.end(), {0, strides[axis]});
    copy_axes.push_back(2 * axis);
    shape.push_back(tensor::element_count({multiples[axis], x.extent(axis)}));
  }
  return record("Tile", {x}, read_window(x.array(), copies).reshaped(shape),
                [split_shape = copies.shape, copy_axes](const Backward& pass) -> Tensors {
                  return {reduce_sum(reshape(pass.grad(), split_shape), copy_axes)};
                });
}

Tensor repeat(const Tensor& x, const Shape& counts, std::int64_t axis) {
  axis = resolve_axis("repeat", axis, x.rank());
  const bool negative =
      std::any_of(counts.begin(), counts.end(), [](std::int64_t count) { return count < 0; });
  if (negative || (counts.size() != 1 && std::ssize(counts) != x.extent(axis))) {
    throw invalid_argument(fmt::format("`repeat`: the counts {} do not suit axis {} of shape {}",
                                       describe(counts), axis, describe(x.shape())));
  }
  if (counts.size() == 1)
    return rearrange("GatherV2", x, axis, tensor::element_count({counts[0], x.extent(axis)}),
                     [&counts](std::int64_t i) { return i / counts[0]; });
  std::int64_t source = -1;
  std::int64_t end_of_run = 0;
  return rearrange("GatherV2", x, axis,
                   std::accumulate(counts.begin(), counts.end(), std::int64_t{0}, saturating_sum),
                   [&](std::int64_t i) {
                     while (i >= end_of_run) end_of_run += counts[++source];
                     return source;
                   });
}

Tensor reverse(const Tensor& x, const Axes& axes) {
  Window window = Window::whole(x.shape());
  for (const std::int64_t axis : axes) {
    const std::int64_t resolved = resolve_axis("ReverseV2", axis, x.rank());
    window.narrow(resolved, x.extent(resolved) - 1, x.extent(resolved), -1);
  }
  return primitives::read_window("ReverseV2", x, window, x.shape());
}

Tensor roll(const Tensor& x, const Shape& shifts, const Axes& axes) {
  if (shifts.size() != axes.size())
    throw invalid_argument(
        fmt::format("`Roll` needs one shift for each axis, got {} and {}", describe(shifts), describe(axes)));
  Tensor rolled = x;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t axis = resolve_axis("Roll", axes[i], x.rank());
    const std::int64_t extent = x.extent(axis);
    rolled = rearrange("Roll", rolled, axis, extent, [extent, shift = shifts[i]](std::int64_t to) {
      return (to - shift % extent + extent) % extent;
    });
  }
  return rolled;
}

// As in TensorFlow, the padding value gets no gradient.
Tensor pad(const Tensor& x, const Paddings& paddings, PadMode mode, const Tensor& value) {
  const bool negative = std::any_of(paddings.begin(), paddings.end(),
                                    [](const auto& pair) { return pair.first < 0 || pair.second < 0; });
  if (negative || std::ssize(paddings) != x.rank())
    throw invalid_argument(
        fmt::format("`Pad` needs two amounts, not negative, for each axis of shape {}", describe(x.shape())));
  if (mode != PadMode::constant) return mirror_pad(x, paddings, mode == PadMode::symmetric);
  Shape shape = x.shape();
  for (std::int64_t axis = 0; axis < x.rank(); ++axis)
    shape[axis] = saturating_sum(saturating_sum(shape[axis], paddings[axis].first), paddings[axis].second);
  tensor::element_count(shape);  // throws if it is too large
  Window inside = Window::whole(shape);
  for (std::int64_t axis = 0; axis < x.rank(); ++axis)
    inside.narrow(axis, paddings[axis].first, x.extent(axis));
  if (!value) return primitives::embed("Pad", x, inside, shape);

  tensor::require_same_dtype("PadV2", x.array(), value.array());
  tensor::require_rank("PadV2", value.array(), 0);
  Array result = read_window(value.array(), {shape, Shape(shape.size(), 0)});
  write_window(result, inside, x.array());
  return record("PadV2", {x, value}, result, [inside](const Backward& pass) -> Tensors {
    return {primitives::read_window("Slice", pass.grad(), inside, inside.shape)};
  });
}

}  // namespace whygrad::ops
