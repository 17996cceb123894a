#pragma once

#include <functional>

#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl {

// Traces `body`, without AutoGraph, into a graph that is never run. It gets a placeholder for each of
// `inputs`, which are tensors or `tf.TensorSpec`. What its Python does is real, and so are its new variables.
void trace_in_scratch_graph(const Values& inputs,
                            const std::function<void(const Values& placeholders)>& body);

}  // namespace whygrad::dsl
