#pragma once

#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl::keras {

// `keras.losses.get`: a function or a Loss, from a name, a class or itself.
Value get_loss(const Value& identifier);

// `weights`, which may be empty, times the mask. With `keeps_mean`, the positions that count make up for the
// others.
Tensor masked_weights(Tensor weights, const Tensor& mask, DType dtype, bool keeps_mean);

}  // namespace whygrad::dsl::keras
