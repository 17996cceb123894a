#pragma once

#include "engine/tensor/array.hpp"

namespace whygrad::tensor {

// Indices come as int64. Axes are resolved, and the first of equal elements comes first.

// Along an axis that is not empty, which the result lacks. NaN is passed over.
Array index_of_extreme(const Array& x, std::int64_t axis, bool largest);

// NaN counts as the largest number.
Array sorting_order(const Array& x, std::int64_t axis, bool descending);

// For a vector: the index at which each element's value first occurs.
Array first_occurrences(const Array& x);

// For each row of `values` [rows, m], its places in that row of `sorted` [rows, n].
Array insertion_points(const Array& sorted, const Array& values, bool right);

}  // namespace whygrad::tensor
