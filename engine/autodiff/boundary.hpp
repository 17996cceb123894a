#pragma once

#include <string_view>

#include "engine/autodiff/op.hpp"

// Steps out of the framework and back, which no gradient crosses but the Trace follows.
namespace whygrad::autodiff {

// `.numpy()`, `float()`, an argument of `np.*`. A host value comes back as it is.
Tensor to_host(const Tensor& x);

// `tf.convert_to_tensor` of a host value. A framework tensor comes back as it is.
// Ops take host values directly too.
Tensor to_framework(const Tensor& x);

// Hands tensors to a dataset or a queue (`TensorSliceDataset`, `QueueEnqueueV2`), giving values of
// Home::state. Slice, stack and gather those under `HomeGuard(Home::state)`.
Tensors write_state(std::string_view op, Inputs values);

// Takes such values out again (`IteratorGetNext`, `QueueDequeueV2`).
Tensors read_state(std::string_view op, Inputs contents);

}  // namespace whygrad::autodiff
