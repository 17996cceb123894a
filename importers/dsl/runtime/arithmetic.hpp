#pragma once

#include "engine/syntax/operators.hpp"
#include "importers/dsl/runtime/value.hpp"

// Arithmetic on Python's own numbers.
namespace whygrad::dsl {

// Unset where the operator does not apply. The result keeps the origins of the two numbers.
Value number_arithmetic(syntax::BinaryOp op, const Value& a, const Value& b);

// The op that an operator stands for.
Tensor tensor_arithmetic(syntax::BinaryOp op, const Tensor& x, const Tensor& y);

// Python's `int()` of a float.
Value truncated(double real);

// For an integer that does not fit 64 bits.
tensor::Refusal too_wide();

}  // namespace whygrad::dsl
