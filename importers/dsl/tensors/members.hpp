#pragma once

#include "importers/dsl/runtime/table.hpp"

namespace whygrad::dsl {

// The classes of tensors and arrays, their attributes, and the functions that make tensors from Python
// values.
void add_tensor_members(const Table& library);
// `tf.TensorShape` and `tf.TensorSpec`.
void add_tensor_shapes(const Table& library);

}  // namespace whygrad::dsl
