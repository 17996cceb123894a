#pragma once

#include "engine/tensor/array.hpp"

// Over one axis, counted from the front, of floating arrays.
namespace whygrad::tensor {

Array softmax(const Array& logits, std::int64_t axis);
Array log_softmax(const Array& logits, std::int64_t axis);

// These drop the last axis. `labels` has the shape of `logits`; `classes` holds one valid class per row.
Array cross_entropy(const Array& labels, const Array& logits);
Array sparse_cross_entropy(const Array& classes, const Array& logits);

}  // namespace whygrad::tensor
