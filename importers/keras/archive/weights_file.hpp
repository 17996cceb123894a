#pragma once

#include <map>
#include <string>
#include <string_view>

#include "engine/tensor/array.hpp"

namespace whygrad::keras {

// By path, as Keras 3 spells it on Linux but with no `_` before a name: `layers/lstm/cell/vars/0`.
using SavedArrays = std::map<std::string, tensor::Array, std::less<>>;

// The layers' variables in the bytes of a `model.weights.h5`, as float32 or float64. Throws InputError.
SavedArrays read_weights_file(std::string_view image);

}  // namespace whygrad::keras
