#include "importers/dsl/runtime/operators.hpp"

#include <algorithm>
#include <cmath>

#include "importers/dsl/builtins/format.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/runtime/symbolic.hpp"
#include "importers/dsl/tensors/operators.hpp"

namespace whygrad::dsl {
namespace {

using syntax::BinaryOp;
using syntax::CompareOp;
using syntax::UnaryOp;

tensor::Refusal too_wide() { return unsupported("integers of more than 64 bits"); }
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

bool is_bitwise(BinaryOp op) { return op >= BinaryOp::bit_and && op <= BinaryOp::bit_xor; }

Value number_arithmetic(BinaryOp op, const Value& a, const Value& b) {
  Value result = a.is_integer() && b.is_integer() ? integer_arithmetic(op, a.integer(), b.integer())
                                                  : real_arithmetic(op, a.number(), b.number());
  if (is_bitwise(op) && a.is(Kind::boolean) && b.is(Kind::boolean)) result = result.integer() != 0;
  if (!a.has_origin() && !b.has_origin()) return result;
  // Float arithmetic is repeated with ops, so that a probe can tell what gradient was lost.
  if (result.is(Kind::real)) return result.with_origin(host_arithmetic(op, a, b));
  return derived_number(result, syntax::spelling(op), Values{a, b});
}

Value repeated(const Value& sequence, std::int64_t times) {
  if (length(sequence) == 0 || times < 0) times = 0;
  if (sequence.is_text()) {
    Heap::require_room(times, 2 * std::ssize(sequence.text()));
    std::string text;
    while (times-- > 0) text += sequence.text();
    return make<String>(sequence.kind(), std::move(text));
  }
  const Values& once = sequence.items();
  Heap::require_room(times, static_cast<std::int64_t>(once.size() * sizeof(Value)));
  Values items;
  items.reserve(once.size() * times);
  while (times-- > 0) items.insert(items.end(), once.begin(), once.end());
  return make<Sequence>(sequence.kind(), std::move(items));
}

Value joined(const Value& a, const Value& b) {
  if (a.is_text() && b.is(a.kind())) return make<String>(a.kind(), a.text() + b.text());
  if (!a.is_sequence() || !b.is_sequence()) return Value::unset();
  const Value& shape = is_instance(a, "tf.TensorShape") ? a : b;
  if (a.kind() != b.kind() && !is_instance(shape, "tf.TensorShape")) return Value::unset();
  Values items = a.items();
  items.insert(items.end(), b.items().begin(), b.items().end());
  return shape.as<Sequence>()->similar(std::move(items));
}

Value set_arithmetic(BinaryOp op, const Value& a, const Value& b) {
  if (!is_bitwise(op) && op != BinaryOp::subtract) return Value::unset();
  Value result = make<Dict>(Kind::set);
  for (const Value& member : collect(a)) {
    if (op == BinaryOp::bit_or || contains(b, member) == (op == BinaryOp::bit_and))
      dict_of(result).put(member);
  }
  for (const Value& member : collect(b)) {
    if ((op == BinaryOp::bit_or || op == BinaryOp::bit_xor) && !contains(a, member))
      dict_of(result).put(member);
  }
  return result;
}

Value container_arithmetic(BinaryOp op, const Value& a, const Value& b) {
  const auto repeats = [](const Value& value) { return value.is_text() || value.is_sequence(); };
  if (op == BinaryOp::add) return joined(a, b);
  if (op == BinaryOp::multiply && repeats(a) && b.is_integer()) return repeated(a, b.integer());
  if (op == BinaryOp::multiply && repeats(b) && a.is_integer()) return repeated(b, a.integer());
  if (a.is(Kind::set) && b.is(Kind::set)) return set_arithmetic(op, a, b);
  if (op != BinaryOp::bit_or || !a.is(Kind::dict) || !b.is(Kind::dict)) return Value::unset();
  Value merged = make_dict();
  dict_of(merged).update(a);
  dict_of(merged).update(b);
  return merged;
}

template <typename T>
bool ordered(CompareOp op, const T& a, const T& b) {
  return op == CompareOp::less         ? a < b
         : op == CompareOp::less_equal ? a <= b
         : op == CompareOp::greater    ? a > b
                                       : a >= b;
}

bool is_subset(const Value& a, const Value& b) {
  return length(set_arithmetic(BinaryOp::subtract, a, b)) == 0;
}

Value order(CompareOp op, const Value& a, const Value& b) {
  if (a.is_integer() && b.is_integer()) return ordered(op, a.integer(), b.integer());
  if (a.is_number() && b.is_number()) return ordered(op, a.number(), b.number());
  if (a.is_text() && b.is(a.kind())) return ordered(op, a.text(), b.text());
  if (a.is(Kind::set) && b.is(Kind::set)) {
    return ordered(op, length(a), length(b)) && (length(a) < length(b) ? is_subset(a, b) : is_subset(b, a));
  }
  if (!a.is_sequence() || !b.is(a.kind())) {
    throw Error("TypeError",
                fmt::format("'{}' not supported between instances of '{}' and '{}'", syntax::spelling(op),
                            type_name(a), type_name(b)),
                a.is_none() || b.is_none() ? about_none : "");
  }
  const DepthGuard depth;
  const auto [left, right] =
      std::mismatch(a.items().begin(), a.items().end(), b.items().begin(), b.items().end(), same_or_equal);
  if (left == a.items().end() || right == b.items().end()) return ordered(op, length(a), length(b));
  return compare(op, *left, *right);
}

}  // namespace

Value unary(UnaryOp op, const Value& operand) {
  if (op == UnaryOp::logical_not) return !truth(operand);
  if (Symbolic* symbolic = symbolic_among(operand))
    return symbolic->defer({operand}, [op](const Values& known) { return unary(op, known[0]); });
  if (operand.is_tensor()) return tensor_unary(op, operand);
  if (op == UnaryOp::invert && operand.is_integer()) return binary(BinaryOp::subtract, -1, operand);
  if (op != UnaryOp::invert && operand.is_number())
    return binary(BinaryOp::multiply, op == UnaryOp::negate ? -1 : 1, operand);
  throw Error("TypeError",
              fmt::format("bad operand type for unary {}: '{}'", syntax::spelling(op), type_name(operand)),
              operand.is_none() ? about_none : "");
}

Value binary(BinaryOp op, const Value& left, const Value& right) {
  if (op == BinaryOp::modulo && left.is(Kind::string)) return percent_format(left.text(), right);
  if (Symbolic* symbolic = symbolic_among(left, right))
    return symbolic->defer({left, right},
                           [op](const Values& known) { return binary(op, known[0], known[1]); });
  if (left.is_tensor() || right.is_tensor()) return tensor_binary(op, left, right);
  Value result = left.is_number() && right.is_number() ? number_arithmetic(op, left, right)
                                                       : container_arithmetic(op, left, right);
  if (result.is_set()) return result;
  throw unsupported_operands(op, left, right);
}

Error unsupported_operands(BinaryOp op, const Value& left, const Value& right) {
  return {"TypeError",
          fmt::format("unsupported operand type(s) for {}: '{}' and '{}'", syntax::spelling(op),
                      type_name(left), type_name(right)),
          left.is_none() || right.is_none() ? about_none : ""};
}

Value binary_in_place(BinaryOp op, const Value& left, const Value& right) {
  if (left.is_tensor()) return tensor_in_place(op, left, right);
  if (left.is(Kind::list) && op == BinaryOp::add) {
    const Values added = collect(right);
    left.object()->before_change();
    left.items().insert(left.items().end(), added.begin(), added.end());
    return left;
  }
  Value result = binary(op, left, right);
  if (!result.is(left.kind())) return result;
  if (left.is(Kind::list)) {
    left.object()->before_change();
    left.items() = result.items();
    return left;
  }
  if (!left.is(Kind::set) && !left.is(Kind::dict)) return result;
  dict_of(left).clear();
  dict_of(left).update(result);
  return left;
}

Value compare(CompareOp op, const Value& left, const Value& right) {
  if (op == CompareOp::is || op == CompareOp::is_not) return identical(left, right) == (op == CompareOp::is);
  if (op == CompareOp::in || op == CompareOp::not_in) return contains(right, left) == (op == CompareOp::in);
  const bool equality = op == CompareOp::equal || op == CompareOp::not_equal;
  if (Symbolic* symbolic = equality ? nullptr : symbolic_among(left, right))
    return symbolic->defer({left, right},
                           [op](const Values& known) { return compare(op, known[0], known[1]); });
  if (left.is_tensor() || right.is_tensor()) return compare_tensors(op, left, right);
  if (equality) return equals(left, right) == (op == CompareOp::equal);
  return order(op, left, right);
}

bool less_than(const Value& left, const Value& right) {
  Execution::current().step();
  const auto is_scalar = [](const Value& value) {
    return value.is_tensor() && value.tensor().rank() == 0 && tensor::is_numeric(value.tensor().dtype());
  };
  if (is_scalar(left) && is_scalar(right)) return to_number(left) < to_number(right);
  return truth(compare(CompareOp::less, left, right));
}

Value truncated(double real) {
  if (std::isnan(real)) throw Error("ValueError", "cannot convert float NaN to integer");
  if (std::isinf(real)) throw Error("OverflowError", "cannot convert float infinity to integer");
  if (std::abs(real) >= 0x1p63) throw too_wide();
  return static_cast<std::int64_t>(real);
}

}  // namespace whygrad::dsl
