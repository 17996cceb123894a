#pragma once

#include <cstdint>

namespace whygrad::tensor {

// Vectorised, and within a few units in the last place.
void exp_floats(const float* x, float* result, std::int64_t size);
void tanh_floats(const float* x, float* result, std::int64_t size);
void sigmoid_floats(const float* x, float* result, std::int64_t size);

// The derivative of the given order of the digamma function.
double polygamma(int order, double x);

}  // namespace whygrad::tensor
