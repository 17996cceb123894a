#pragma once

#include "engine/ops/types.hpp"

namespace whygrad::ops {

// One number for each axis of a tensor, all different. Axes with the same label have the same extent.
using Labels = std::vector<std::int64_t>;

// Multiplies the operands and sums over the labels that `output` lacks: the op behind `einsum` and
// `tensordot`. The caller has checked the extents, and that each output label is some operand's.
Tensor contract(const Tensors& operands, const std::vector<Labels>& labels, const Labels& output);

}  // namespace whygrad::ops
