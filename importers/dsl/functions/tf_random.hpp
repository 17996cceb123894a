#pragma once

#include "engine/ops/random.hpp"
#include "importers/dsl/runtime/args.hpp"

namespace whygrad::dsl {

// From the optional argument `seed`.
ops::Randomness seeded_by(const Args& args);

// A float32 scalar in [low, high).
Tensor uniform_between(double low, double high, const ops::Randomness& from);

}  // namespace whygrad::dsl
