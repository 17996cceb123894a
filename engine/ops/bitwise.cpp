#include "engine/ops/bitwise.hpp"

#include <algorithm>

#include "engine/ops/core.hpp"
#include "engine/tensor/elementwise.hpp"
#include "engine/tensor/movement.hpp"

namespace whygrad::ops {
namespace {

using Bits = std::int64_t;

Tensor combine_bits(std::string_view op, const Tensor& x, const Tensor& y, Bits (*combine)(Bits, Bits)) {
  tensor::require_integer(op, x.array());
  tensor::require_same_dtype(op, x.array(), y.array());
  const Shape shape = tensor::broadcast_or_throw(op, x.shape(), y.shape());
  const Array left = tensor::broadcast(x.array(), shape);
  const Array right = tensor::broadcast(y.array(), shape);
  Array result = Array::uninitialized(x.dtype(), shape);
  std::transform(left.data<Bits>(), left.data<Bits>() + left.size(), right.data<Bits>(),
                 result.mutable_data<Bits>(), combine);
  return record_without_gradient(op, {x, y}, tensor::narrowed(std::move(result)));
}

Bits shift_count(Bits count) { return std::clamp<Bits>(count, 0, 63); }

}  // namespace

Tensor bitwise_and(const Tensor& x, const Tensor& y) {
  if (x.dtype() == DType::boolean) return logical_and(x, y);
  return combine_bits("BitwiseAnd", x, y, [](Bits a, Bits b) { return a & b; });
}

Tensor bitwise_or(const Tensor& x, const Tensor& y) {
  if (x.dtype() == DType::boolean) return logical_or(x, y);
  return combine_bits("BitwiseOr", x, y, [](Bits a, Bits b) { return a | b; });
}

Tensor bitwise_xor(const Tensor& x, const Tensor& y) {
  if (x.dtype() == DType::boolean) return logical_xor(x, y);
  return combine_bits("BitwiseXor", x, y, [](Bits a, Bits b) { return a ^ b; });
}

Tensor bitwise_not(const Tensor& x) {
  if (x.dtype() == DType::boolean) return logical_not(x);
  return combine_bits("Invert", x, x, [](Bits a, Bits /*same*/) { return ~a; });
}

Tensor left_shift(const Tensor& x, const Tensor& y) {
  return combine_bits("LeftShift", x, y, [](Bits a, Bits b) { return a << shift_count(b); });
}

Tensor right_shift(const Tensor& x, const Tensor& y) {
  return combine_bits("RightShift", x, y, [](Bits a, Bits b) { return a >> shift_count(b); });
}

}  // namespace whygrad::ops
