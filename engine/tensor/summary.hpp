#pragma once

#include "engine/tensor/array.hpp"

namespace whygrad::tensor {

// Array::summary keeps what this computes. Strings count as not zero.
Summary summarize(const Array& x);

}  // namespace whygrad::tensor
