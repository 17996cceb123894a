#pragma once

#include <utility>
#include <vector>

#include "engine/ops/types.hpp"

namespace whygrad::ops {

// One extent may be -1.
Tensor reshape(const Tensor& x, Shape shape);
Tensor expand_dims(const Tensor& x, std::int64_t axis);
// With no axes, drops every axis of extent 1.
Tensor squeeze(const Tensor& x, const Axes& axes = {});
// With no permutation, reverses the axes.
Tensor transpose(const Tensor& x, Axes permutation = {});
Tensor matrix_transpose(const Tensor& x);
// Gives `x` itself if the axis is there already.
Tensor move_axis(const Tensor& x, std::int64_t from, std::int64_t to);
Tensor broadcast_to(const Tensor& x, const Shape& shape);

Tensor concat(const Tensors& parts, std::int64_t axis);
Tensor stack(const Tensors& parts, std::int64_t axis = 0);
Tensors unstack(const Tensor& x, std::int64_t axis = 0);
Tensors split(const Tensor& x, std::int64_t count, std::int64_t axis = 0);
// One size may be -1.
Tensors split_sizes(const Tensor& x, Shape sizes, std::int64_t axis = 0);

Tensor tile(const Tensor& x, const Shape& multiples);
// One count for all elements along the axis, or one for each.
Tensor repeat(const Tensor& x, const Shape& counts, std::int64_t axis);
Tensor reverse(const Tensor& x, const Axes& axes);
Tensor roll(const Tensor& x, const Shape& shifts, const Axes& axes);

// {before, after} for each axis.
using Paddings = std::vector<std::pair<std::int64_t, std::int64_t>>;
enum class PadMode : std::uint8_t { constant, reflect, symmetric };
// `value` is a scalar for PadMode::constant; zero by default.
Tensor pad(const Tensor& x, const Paddings& paddings, PadMode mode = PadMode::constant,
           const Tensor& value = {});

}  // namespace whygrad::ops
