#pragma once

#include <functional>
#include <vector>

#include "engine/ops/indexing.hpp"
#include "importers/dsl/runtime/value.hpp"

// NumPy's views. Each holds a copy of its elements: a write is passed on to its base, and after a write to
// any array of the family it takes its elements from the base again.
namespace whygrad::dsl {

// Moves elements and computes nothing, so it does the same to their positions.
using Rearrangement = std::function<Tensor(const Tensor&)>;

// When NumPy gives a view, and not a copy.
enum class Sharing : std::uint8_t {
  always,
  read_only,
  if_strided,    // `reshape`: strides can describe the result
  if_contiguous  // `ravel`
};

// `rearrange(base)`. If `base` is not an array, it is converted to one, and the result shares nothing.
Value array_view(const Value& base, Rearrangement rearrange, Sharing sharing = Sharing::always);
// `base[indices]`, whose elements are `slice`.
Value array_slice(const Value& base, Tensor slice, std::vector<ops::Index> indices);

}  // namespace whygrad::dsl
