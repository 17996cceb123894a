#pragma once

#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl {

Tensor tensor_scatter_nd_max(const Tensor& x, const Tensor& indices, const Tensor& updates);
Tensor tensor_scatter_nd_min(const Tensor& x, const Tensor& indices, const Tensor& updates);

}  // namespace whygrad::dsl
