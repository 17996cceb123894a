#pragma once

#include "engine/syntax/operators.hpp"
#include "importers/dsl/runtime/value.hpp"

// Operators with a tensor, a variable or an array on either side. With a tensor or a variable they follow
// TensorFlow's rules, and otherwise NumPy's.
namespace whygrad::dsl {

Value tensor_unary(syntax::UnaryOp op, const Value& operand);
Value tensor_binary(syntax::BinaryOp op, const Value& left, const Value& right);
Value tensor_in_place(syntax::BinaryOp op, const Value& left, const Value& right);
Value compare_tensors(syntax::CompareOp op, const Value& left, const Value& right);

// NumPy's `//`.
Tensor exact_floor_divide(const Tensor& a, const Tensor& b);

}  // namespace whygrad::dsl
