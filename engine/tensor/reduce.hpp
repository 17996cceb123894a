#pragma once

#include "engine/tensor/array.hpp"

namespace whygrad::tensor {

enum class Reduction : std::uint8_t { sum, mean, product, max, min };

// Reduces `x` to a shape that broadcasts to its own. Floats accumulate in float64, and NaN wins a maximum
// or a minimum. Booleans have only those two, which are `any` and `all`.
Array reduce(Reduction reduction, const Array& x, const Shape& kept);

// Running sums or products along one resolved axis.
Array scan(Reduction reduction, const Array& x, std::int64_t axis, bool exclusive, bool reverse);

// The extremes of a dtype's finite range.
Array lowest(DType dtype);
Array highest(DType dtype);

}  // namespace whygrad::tensor
