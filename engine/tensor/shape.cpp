#include "engine/tensor/shape.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/tensor/error.hpp"

namespace whygrad::tensor {

std::int64_t element_count(const Shape& shape) {
  constexpr std::size_t most_axes = 254;  // as in TensorFlow; a trace file holds no more than 255
  if (shape.size() > most_axes)
    throw invalid_argument(fmt::format("a tensor has at most {} axes, not {}", most_axes, shape.size()));
  // An empty shape's other extents must fit too, or its strides would not.
  std::int64_t count = 1;
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) throw invalid_argument(fmt::format("shape {} has a negative extent", describe(shape)));
    empty = empty || extent == 0;
    if (extent > 0 && __builtin_mul_overflow(count, extent, &count)) {
      throw Refusal("ResourceExhaustedError",
                    fmt::format("a tensor of shape {} is too large for any memory", describe(shape)));
    }
  }
  return empty ? 0 : count;
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

std::string describe(const Shape& shape) {
  std::string text;
  for (const std::int64_t extent : shape) text += fmt::format("{}{}", text.empty() ? "" : ", ", extent);
  return fmt::format("({}{})", text, shape.size() == 1 ? "," : "");
}

std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  const std::size_t skipped = result.size() - shorter.size();
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& extent = result[skipped + axis];
    if (extent == 1) extent = shorter[axis];
    if (shorter[axis] != 1 && shorter[axis] != extent) return std::nullopt;
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](std::int64_t a, std::int64_t b) { return a == 1 || a == b; });
}

std::int64_t resolve_axis(std::string_view op, std::int64_t axis, std::int64_t rank) {
  if (axis < -rank || axis >= rank) {
    throw invalid_argument(fmt::format("`{}`: axis {} is out of range for {} dimension{}", op, axis, rank,
                                       rank == 1 ? "" : "s"));
  }
  return axis < 0 ? axis + rank : axis;
}

AxisView view_around(const Shape& shape, std::int64_t axis) {
  AxisView view{.extent = shape[axis]};
  for (std::int64_t before = 0; before < axis; ++before) view.outer *= shape[before];
  for (std::size_t after = axis + 1; after < shape.size(); ++after) view.inner *= shape[after];
  return view;
}

}  // namespace whygrad::tensor
