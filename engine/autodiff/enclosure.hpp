#pragma once

#include <functional>

#include "engine/autodiff/tensor.hpp"

namespace whygrad::autodiff {

// `tf.py_function`. Tapes that are open now differentiate `body` by its inputs only. Whatever else it reads
// from outside passes through a `Capture` op, placed at this call, that they do not hear. An input that no
// gradient reaches gets zeros.
Tensors call_enclosed(const Tensors& inputs, const std::function<Tensors(const Tensors&)>& body);

}  // namespace whygrad::autodiff
