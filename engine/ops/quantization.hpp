#pragma once

#include "engine/ops/types.hpp"

namespace whygrad::ops {

// Rounds to one of 2^bits levels between the scalars `low` and `high`, nudged so that zero is a level.
// The gradient passes straight through to `x` inside that range, and goes to the nearer bound outside it.
Tensor fake_quantize(const Tensor& x, const Tensor& low, const Tensor& high, std::int64_t bits = 8,
                     bool narrow_range = false);

}  // namespace whygrad::ops
