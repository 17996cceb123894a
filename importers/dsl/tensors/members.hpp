#pragma once

#include "importers/dsl/runtime/library.hpp"

namespace whygrad::dsl {

// The classes of tensors and arrays, their attributes, and the functions that make tensors from Python
// values.
void add_tensor_members(Library& library);
// `tf.TensorShape` and `tf.TensorSpec`.
void add_tensor_shapes(Library& library);

}  // namespace whygrad::dsl
