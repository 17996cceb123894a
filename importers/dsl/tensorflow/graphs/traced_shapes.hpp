#pragma once

#include "importers/dsl/tensorflow/graphs/traced_call.hpp"

// The Library's functions that read, state or need a static shape while a graph is traced.
namespace whygrad::dsl {

Value static_shape_of(const TracedCall& call);
Value set_static_shape(const TracedCall& call);
// `keras.ops.shape`: numbers where they are known, and tensors for the rest.
Value partly_static_shape(const TracedCall& call);
// For a function that is given sizes, such as `tf.zeros`. None may be unknown.
Value with_known_sizes(const TracedCall& call);
Value traced_reshape(const TracedCall& call);
Value traced_unstack(const TracedCall& call);
Value with_known_ranks(const TracedCall& call);

}  // namespace whygrad::dsl
