#pragma once

#include "engine/autodiff/record.hpp"

namespace whygrad::autodiff {

// TensorFlow differentiates a graph's function, conditional or loop as one op. Once any of its `results` has
// a gradient, the others and `inputs` therefore get zeros where eager code gives None. This tells the tapes
// so. It is no op, and the Trace shows only the data that really flowed.
void join(const Tensors& results, const Tensors& inputs, Junction kind);

// Tensors that are made from now on have this key or a greater one.
Key next_key();

}  // namespace whygrad::autodiff
