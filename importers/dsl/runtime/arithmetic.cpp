#include "importers/dsl/runtime/arithmetic.hpp"

#include <algorithm>
#include <cmath>

#include "engine/ops/bitwise.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl {
namespace {

using syntax::BinaryOp;

Error division_by_zero() { return {"ZeroDivisionError", "division by zero"}; }

Value real_power(double base, double exponent) {
  if (base == 0 && exponent < 0) throw Error("ZeroDivisionError", "0.0 cannot be raised to a negative power");
  if (base < 0 && std::isfinite(exponent) && exponent != std::floor(exponent))
    throw unsupported("complex numbers");
  const double power = std::pow(base, exponent);
  if (std::isinf(power) && std::isfinite(base) && std::isfinite(exponent)) {
    throw Error("OverflowError", "the result of `**` is too large");
  }
  return power;
}

// A power past 64 bits is a float: `10**20` is meant as a magnitude.
Value integer_power(std::int64_t base, std::int64_t exponent) {
  Value real = real_power(static_cast<double>(base), static_cast<double>(exponent));
  if (exponent < 0 || std::abs(real.number()) >= 0x1p63) return real;
  std::uint64_t result = 1;
  for (auto square = static_cast<std::uint64_t>(base); exponent > 0; exponent /= 2, square *= square) {
    if (exponent % 2 == 1) result *= square;
  }
  return result;
}

double real_modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest == 0 ? std::copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

// These give unset where the operator does not apply.
Value real_arithmetic(BinaryOp op, double a, double b) {
  const bool divides = op == BinaryOp::divide || op == BinaryOp::floor_divide || op == BinaryOp::modulo;
  if (divides && b == 0) throw division_by_zero();
  switch (op) {
    case BinaryOp::add:
      return a + b;
    case BinaryOp::subtract:
      return a - b;
    case BinaryOp::multiply:
      return a * b;
    case BinaryOp::divide:
      return a / b;
    case BinaryOp::floor_divide:
      return std::round((a - real_modulo(a, b)) / b);
    case BinaryOp::modulo:
      return real_modulo(a, b);
    case BinaryOp::power:
      return real_power(a, b);
    default:
      return Value::unset();
  }
}

Value integer_division(BinaryOp op, std::int64_t a, std::int64_t b) {
  if (b == 0) throw division_by_zero();
  if (b == -1 && a == INT64_MIN) throw too_wide();
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  return op == BinaryOp::modulo ? a % b + (rounded_up ? b : 0) : a / b - (rounded_up ? 1 : 0);
}

Value integer_shift(BinaryOp op, std::int64_t a, std::int64_t b) {
  if (b < 0) throw Error("ValueError", "negative shift count");
  if (op == BinaryOp::shift_right) return a >> std::min<std::int64_t>(b, 63);
  if (b > 62 || (a << b) >> b != a) throw too_wide();
  return a << b;
}

Value integer_arithmetic(BinaryOp op, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  const auto unless = [&](bool overflowed) { return overflowed ? throw too_wide() : Value(result); };
  switch (op) {
    case BinaryOp::add:
      return unless(__builtin_add_overflow(a, b, &result));
    case BinaryOp::subtract:
      return unless(__builtin_sub_overflow(a, b, &result));
    case BinaryOp::multiply:
      return unless(__builtin_mul_overflow(a, b, &result));
    case BinaryOp::floor_divide:
    case BinaryOp::modulo:
      return integer_division(op, a, b);
    case BinaryOp::power:
      return integer_power(a, b);
    case BinaryOp::bit_and:
      return a & b;
    case BinaryOp::bit_or:
      return a | b;
    case BinaryOp::bit_xor:
      return a ^ b;
    case BinaryOp::shift_left:
    case BinaryOp::shift_right:
      return integer_shift(op, a, b);
    default:
      return real_arithmetic(op, static_cast<double>(a), static_cast<double>(b));
  }
}

// An integer past 64 bits has become a float, and lost the digits that a remainder or a quotient needs.
void require_whole_digits(BinaryOp op, const Value& a, const Value& b) {
  if (op != BinaryOp::modulo && op != BinaryOp::floor_divide) return;
  const auto may_be_wide = [](const Value& number) {
    return !number.has_origin() && std::isfinite(number.number()) && std::abs(number.number()) >= 0x1p63;
  };
  const bool wide_a = a.is(Kind::real) && may_be_wide(a);
  const bool wide_b = b.is(Kind::real) && may_be_wide(b);
  if ((wide_a && (wide_b || b.is_integer())) || (wide_b && a.is_integer())) throw too_wide();
}

// The host value that stands for float arithmetic on two Python numbers.
Tensor host_arithmetic(BinaryOp op, const Value& left, const Value& right) {
  const OpGuard guard(syntax::spelling(op));
  const autodiff::HomeGuard home(trace::Home::host);
  const Tensor x = to_array(left, DType::float64);
  return tensor_arithmetic(op, x, to_array(right, DType::float64));
}

}  // namespace

Tensor tensor_arithmetic(BinaryOp op, const Tensor& x, const Tensor& y) {
  if (op >= BinaryOp::bit_and && tensor::is_floating(x.dtype())) {
    throw Error(
        "TypeError",
        fmt::format("`{}` does not apply to {} values", syntax::spelling(op), tensor::dtype_name(x.dtype())),
        "it binds tighter than a comparison: write `(x > 0) & (x < 1)`");
  }
  const bool logical = x.dtype() == DType::boolean;
  switch (op) {
    case BinaryOp::add:
      return ops::add(x, y);
    case BinaryOp::subtract:
      return ops::subtract(x, y);
    case BinaryOp::multiply:
      return ops::multiply(x, y);
    case BinaryOp::divide:
      return ops::divide(x, y);
    case BinaryOp::floor_divide:
      return ops::floor_divide(x, y);
    case BinaryOp::modulo:
      return ops::floor_mod(x, y);
    case BinaryOp::power:
      return ops::pow(x, y);
    case BinaryOp::matmul:
      return ops::matmul(x, y);
    case BinaryOp::bit_and:
      return logical ? ops::logical_and(x, y) : ops::bitwise_and(x, y);
    case BinaryOp::bit_or:
      return logical ? ops::logical_or(x, y) : ops::bitwise_or(x, y);
    case BinaryOp::bit_xor:
      return logical ? ops::logical_xor(x, y) : ops::bitwise_xor(x, y);
    case BinaryOp::shift_left:
      return ops::left_shift(x, y);
    default:
      return ops::right_shift(x, y);
  }
}

Value number_arithmetic(BinaryOp op, const Value& a, const Value& b) {
  require_whole_digits(op, a, b);
  Value result = a.is_integer() && b.is_integer() ? integer_arithmetic(op, a.integer(), b.integer())
                                                  : real_arithmetic(op, a.number(), b.number());
  if (is_bitwise(op) && a.is(Kind::boolean) && b.is(Kind::boolean)) result = result.integer() != 0;
  if (!a.has_origin() && !b.has_origin()) return result;
  // Float arithmetic is repeated with ops, so that a probe can tell what gradient was lost.
  if (result.is(Kind::real)) return result.with_origin(host_arithmetic(op, a, b));
  return derived_number(result, syntax::spelling(op), Values{a, b});
}

tensor::Refusal too_wide() { return unsupported("integers of more than 64 bits"); }

Value truncated(double real) {
  if (std::isnan(real))
    throw Error("ValueError", "cannot convert float NaN to integer")
        .provoked_by(tensor::Provocation::non_finite);
  if (std::isinf(real))
    throw Error("OverflowError", "cannot convert float infinity to integer")
        .provoked_by(tensor::Provocation::non_finite);
  if (std::abs(real) >= 0x1p63) throw too_wide();
  return static_cast<std::int64_t>(real);
}

}  // namespace whygrad::dsl
