#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace whygrad::tensor {

using Shape = std::vector<std::int64_t>;
using Axes = std::vector<std::int64_t>;

// Throws on a negative extent, and refuses a count that overflows.
std::int64_t element_count(const Shape& shape);

// Row-major, in elements.
Shape strides_of(const Shape& shape);

// As Python writes a tuple: `()`, `(3,)`, `(2, 3)`.
std::string describe(const Shape& shape);

// Empty if the two do not broadcast.
std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b);
bool broadcasts_to(const Shape& from, const Shape& to);

// Counts a negative axis from the end. Throws, naming `op`, if it is out of range.
std::int64_t resolve_axis(std::string_view op, std::int64_t axis, std::int64_t rank);

// A shape seen as [outer, extent, inner] around one axis.
struct AxisView {
  std::int64_t outer = 1;
  std::int64_t extent = 1;
  std::int64_t inner = 1;

  // Of an element of one of the `outer * inner` lines along the axis.
  std::int64_t position(std::int64_t line, std::int64_t index) const {
    return (line / inner * extent + index) * inner + line % inner;
  }
};
AxisView view_around(const Shape& shape, std::int64_t axis);

}  // namespace whygrad::tensor
