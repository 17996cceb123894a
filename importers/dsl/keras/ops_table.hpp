#pragma once

#include "importers/dsl/runtime/table.hpp"

// Most of `keras.ops` has Keras's signature, and has TensorFlow's function do the work.
namespace whygrad::dsl {

// `name` lies below `tf`.
Value call_tf(const std::string& name, const Values& arguments);

// A body that passes its arguments on to that function, in their order.
Native::Body forwarded(std::string name);

// `table` is that of `keras.ops`.
void add_image_ops(const Table& table);

}  // namespace whygrad::dsl
