#pragma once

#include "engine/tensor/movement.hpp"

// NumPy's item assignment. A target that nothing else refers to is changed where it lies, and its summary is
// brought up to date from the changed part alone, so filling an array row by row takes linear time. Any other
// target is replaced by a changed copy.
namespace whygrad::tensor {

void assign_window(Array& target, const Window& window, const Array& values);
void assign_blocks(Array& target, const Blocks& blocks, const Array& values);

}  // namespace whygrad::tensor
