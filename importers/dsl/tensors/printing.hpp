#pragma once

#include <string>

#include "engine/tensor/array.hpp"

// Arrays as NumPy 2 prints them.
namespace whygrad::dsl {

// `[1. 2.]`, `1.5`
std::string array_str(const tensor::Array& array);
// `array([1., 2.], dtype=float32)`, `np.float32(1.5)`
std::string array_repr(const tensor::Array& array);
// What follows `numpy=` in the repr of a tensor or a variable.
std::string contents_repr(const tensor::Array& array);

}  // namespace whygrad::dsl
