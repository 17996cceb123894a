#pragma once

#include "engine/syntax/operators.hpp"
#include "importers/dsl/runtime/value.hpp"

// Python's operators, on any values.
namespace whygrad::dsl {

Value unary(syntax::UnaryOp op, const Value& operand);
Value binary(syntax::BinaryOp op, const Value& left, const Value& right);
// `left += right`: lists, sets and arrays change, and the rest give a new value.
Value binary_in_place(syntax::BinaryOp op, const Value& left, const Value& right);
Value compare(syntax::CompareOp op, const Value& left, const Value& right);

bool less_than(const Value& left, const Value& right);
Error unsupported_operands(syntax::BinaryOp op, const Value& left, const Value& right);

}  // namespace whygrad::dsl
