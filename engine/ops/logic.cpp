#include "engine/ops/logic.hpp"

#include <algorithm>
#include <cmath>

#include "engine/ops/creation.hpp"
#include "engine/tensor/elementwise.hpp"

namespace whygrad::ops {
namespace {

using tensor::Comparison;
using tensor::Logic;

template <typename Test>
Tensor boolean_op(std::string_view op, Test test, const Tensor& x, const Tensor& y) {
  return record_without_gradient(op, {x, y}, map(op, test, x.array(), y.array()));
}

Tensor compare_magnitude_to_infinity(std::string_view op, Comparison comparison, const Tensor& x) {
  tensor::require_floating(op, x.array());
  return record_without_gradient(
      op, {x},
      map(op, comparison, map(op, tensor::Unary::abs, x.array()), Array::scalar(x.dtype(), HUGE_VAL)));
}

}  // namespace

Tensor equal(const Tensor& x, const Tensor& y) { return boolean_op("Equal", Comparison::equal, x, y); }
Tensor not_equal(const Tensor& x, const Tensor& y) {
  return boolean_op("NotEqual", Comparison::not_equal, x, y);
}
Tensor less(const Tensor& x, const Tensor& y) { return boolean_op("Less", Comparison::less, x, y); }
Tensor less_equal(const Tensor& x, const Tensor& y) {
  return boolean_op("LessEqual", Comparison::less_equal, x, y);
}
Tensor greater(const Tensor& x, const Tensor& y) { return boolean_op("Greater", Comparison::greater, x, y); }
Tensor greater_equal(const Tensor& x, const Tensor& y) {
  return boolean_op("GreaterEqual", Comparison::greater_equal, x, y);
}

Tensor logical_and(const Tensor& x, const Tensor& y) { return boolean_op("LogicalAnd", Logic::both, x, y); }
Tensor logical_or(const Tensor& x, const Tensor& y) { return boolean_op("LogicalOr", Logic::either, x, y); }

Tensor logical_xor(const Tensor& x, const Tensor& y) {
  tensor::require_boolean("LogicalXor", x.array());
  return not_equal(x, y);
}

Tensor logical_not(const Tensor& x) {
  tensor::require_boolean("LogicalNot", x.array());
  return record_without_gradient(
      "LogicalNot", {x}, map("LogicalNot", Comparison::equal, x.array(), Array::scalar(DType::boolean, 0)));
}

Tensor is_nan(const Tensor& x) {
  tensor::require_floating("IsNan", x.array());
  return record_without_gradient("IsNan", {x}, map("IsNan", Comparison::not_equal, x.array(), x.array()));
}

Tensor is_inf(const Tensor& x) { return compare_magnitude_to_infinity("IsInf", Comparison::equal, x); }
Tensor is_finite(const Tensor& x) { return compare_magnitude_to_infinity("IsFinite", Comparison::less, x); }

// The branch not taken gets zeros rather than nothing, which an infinite slope behind it turns into NaN.
Tensor where(const Tensor& condition, const Tensor& x, const Tensor& y) {
  return record("SelectV2", {condition, x, y}, select("SelectV2", condition.array(), x.array(), y.array()),
                [](const Backward& pass) -> Tensors {
                  const Tensor zero = scalar_like(pass.grad(), 0);
                  return {Tensor(), pass.wants(1) ? where(pass.input(0), pass.grad(), zero) : Tensor(),
                          pass.wants(2) ? where(pass.input(0), zero, pass.grad()) : Tensor()};
                });
}

Tensor where(const Tensor& condition) {
  const Array mask = cast(condition.array(), DType::boolean);
  const auto* chosen = mask.data<tensor::Bool>();
  Array coordinates =
      Array::uninitialized(DType::int64, {std::count(chosen, chosen + mask.size(), 1), mask.rank()});
  auto* next = coordinates.mutable_data<std::int64_t>();
  const Shape strides = tensor::strides_of(mask.shape());
  for (std::int64_t position = 0; position < mask.size(); ++position) {
    if (chosen[position] == 0) continue;
    for (std::int64_t axis = 0; axis < mask.rank(); ++axis)
      *next++ = position / strides[axis] % mask.shape()[axis];
  }
  return record_without_gradient("Where", {condition}, coordinates);
}

}  // namespace whygrad::ops
