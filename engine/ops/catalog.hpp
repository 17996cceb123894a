#pragma once

#include "engine/autodiff/registry.hpp"

namespace whygrad::ops {

// Every op of the engine, in the state that TensorFlow's registry has it in.
autodiff::Registry standard_registry();

}  // namespace whygrad::ops
