#pragma once

#include "importers/dsl/runtime/value.hpp"

// What makes a model's own check fail: `assert g is not None`, `if tf.math.is_nan(loss): raise ...`.
namespace whygrad::dsl {

using tensor::Provocation;

bool holds_non_finite(const Tensor& tensor);

// For a value that a check reads: None, or a number or tensor that is not finite.
Provocation provocation_in(const Value& value);

// A check may test a flag that was set earlier. Then only the model's message tells what it is about.
Provocation provocation_named_in(std::string_view message);

}  // namespace whygrad::dsl
