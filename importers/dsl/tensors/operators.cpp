#include "importers/dsl/tensors/operators.hpp"

#include <array>

#include "engine/ops/bitwise.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/runtime/arithmetic.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensors/tensor_object.hpp"

namespace whygrad::dsl {
namespace {

using syntax::BinaryOp;
using syntax::CompareOp;
using trace::Home;

Home home_of(const Value& left, const Value& right) {
  return left.is_framework_tensor() || right.is_framework_tensor() ? Home::framework : Home::host;
}

Tensors operands(Home home, const Value& left, const Value& right) {
  const std::array both{left, right};
  return home == Home::framework ? to_tensors(both) : to_arrays(both);
}

// Where NumPy accepts more than TensorFlow: vectors in a product, and booleans in arithmetic.
Tensor apply_numpy(BinaryOp op, const Tensor& x, const Tensor& y) {
  if (op == BinaryOp::matmul && y.rank() == 1 && x.rank() > 0) return ops::tensordot(x, y, 1);
  if (op == BinaryOp::matmul && x.rank() == 1 && y.rank() > 1)
    return ops::squeeze(ops::matmul(ops::expand_dims(x, 0), y), {-2});
  if (x.dtype() == DType::boolean && op < BinaryOp::bit_and) {
    if (op == BinaryOp::add) return ops::logical_or(x, y);
    if (op == BinaryOp::multiply) return ops::logical_and(x, y);
    const Tensor left = ops::cast(x, DType::int64);
    return tensor_arithmetic(op, left, ops::cast(y, DType::int64));
  }
  return op == BinaryOp::floor_divide ? exact_floor_divide(x, y) : tensor_arithmetic(op, x, y);
}

void require_broadcast(const Tensors& pair) {
  if (tensor::broadcast_shapes(pair[0].shape(), pair[1].shape())) return;
  throw error("ValueError", "operands could not be broadcast together with shapes {} and {}",
              tensor::describe(pair[0].shape()), tensor::describe(pair[1].shape()));
}

void require_in_bounds(const Value& left, const Value& right) {
  const Value& number = left.is_number() ? left : right;
  const Value& array = left.is_number() ? right : left;
  if (!number.is(Kind::integer) || !array.is_tensor() || !overflows(number, array.tensor().dtype())) return;
  throw error("OverflowError", "Python integer {} out of bounds for {}", number.integer(),
              tensor::dtype_name(array.tensor().dtype()));
}

Tensor apply_comparison(CompareOp op, const Tensor& x, const Tensor& y) {
  switch (op) {
    case CompareOp::equal:
      return ops::equal(x, y);
    case CompareOp::not_equal:
      return ops::not_equal(x, y);
    case CompareOp::less:
      return ops::less(x, y);
    case CompareOp::less_equal:
      return ops::less_equal(x, y);
    case CompareOp::greater:
      return ops::greater(x, y);
    default:
      return ops::greater_equal(x, y);
  }
}

bool is_operand(const Value& value) {
  return value.is_tensor() || value.is_number() || value.is_sequence() || value.is_text() ||
         is_instance(value, "range");
}

}  // namespace

// From the remainder, so that a quotient that rounds up to a whole number is not counted.
Tensor exact_floor_divide(const Tensor& a, const Tensor& b) {
  Tensor quotient = ops::floor_divide(a, b);
  if (!tensor::is_floating(a.dtype())) return quotient;
  const Tensor exact = ops::round((a - ops::floor_mod(a, b)) / b);
  return ops::where(ops::is_finite(exact), exact, quotient);
}

Value tensor_unary(syntax::UnaryOp op, const Value& operand) {
  const Tensor x = operand.tensor();
  const OpGuard guard(syntax::spelling(op));
  const autodiff::HomeGuard home(x.home());
  if (op == syntax::UnaryOp::invert)
    return x.dtype() == DType::boolean ? ops::logical_not(x) : ops::bitwise_not(x);
  return op == syntax::UnaryOp::negate ? ops::negative(x) : ops::identity(x);
}

Value tensor_binary(BinaryOp op, const Value& left, const Value& right) {
  const Home home = home_of(left, right);
  if (home == Home::host) {
    if (!is_operand(left) || !is_operand(right)) throw unsupported_operands(op, left, right);
    const bool repeats =
        op == BinaryOp::multiply && (left.is_sequence() || left.is_text()) && right.tensor().rank() == 0;
    if (repeats && tensor::is_integer(right.tensor().dtype())) return binary(op, left, to_integer(right));
  }
  const OpGuard guard(syntax::spelling(op));
  const autodiff::HomeGuard home_guard(home);
  if (home == Home::framework) {
    const Tensors pair = operands(home, left, right);
    return tensor_arithmetic(op, pair[0], pair[1]);
  }
  // NumPy divides all integers as float64, where TensorFlow takes float32 for the narrow ones.
  const bool divides = op == BinaryOp::divide;
  if (!divides) require_in_bounds(left, right);
  const Tensors pair = to_arrays(std::array{left, right}, divides);
  if (op != BinaryOp::matmul) require_broadcast(pair);
  return apply_numpy(op, pair[0], pair[1]);
}

Value tensor_in_place(BinaryOp op, const Value& left, const Value& right) {
  if (left.is(Kind::variable)) {
    const char* method = op == BinaryOp::add        ? "assign_add(value)"
                         : op == BinaryOp::subtract ? "assign_sub(value)"
                                                    : "assign(...)";
    throw Error(
        "RuntimeError",
        fmt::format("`variable {}= value` with `tf.Variable`s is not supported", syntax::spelling(op)),
        fmt::format("write `variable.{}`", method));
  }
  Value result = tensor_binary(op, left, right);
  const Tensor before = left.tensor();
  if (!result.is(Kind::array) || before.rank() == 0) return result;

  const Tensor after = result.tensor();
  if (after.shape() != before.shape()) {
    throw error("ValueError", "an array of shape {} cannot hold a result of shape {}",
                tensor::describe(before.shape()), tensor::describe(after.shape()));
  }
  if (tensor::is_floating(after.dtype()) && !tensor::is_floating(before.dtype())) {
    throw error("TypeError", "an array of {} cannot hold a {} result", tensor::dtype_name(before.dtype()),
                tensor::dtype_name(after.dtype()));
  }
  const OpGuard guard(syntax::spelling(op));
  tensor_like(left).store(to_array(result, before.dtype()));
  return left;
}

Value compare_tensors(CompareOp op, const Value& left, const Value& right) {
  const bool for_equality = op == CompareOp::equal || op == CompareOp::not_equal;
  if (for_equality && (!is_operand(left) || !is_operand(right))) return op == CompareOp::not_equal;
  const Home home = home_of(left, right);
  const OpGuard guard(syntax::spelling(op));
  const autodiff::HomeGuard home_guard(home);
  const Tensors pair = operands(home, left, right);
  if (home == Home::host) require_broadcast(pair);
  if (for_equality && !tensor::broadcast_shapes(pair[0].shape(), pair[1].shape())) {
    return ops::scalar(op == CompareOp::not_equal ? 1 : 0, DType::boolean);
  }
  return apply_comparison(op, pair[0], pair[1]);
}

}  // namespace whygrad::dsl
