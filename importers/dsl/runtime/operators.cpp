#include "importers/dsl/runtime/operators.hpp"

#include <algorithm>

#include "importers/dsl/runtime/arithmetic.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/runtime/unknown.hpp"

namespace whygrad::dsl {
namespace {

using syntax::BinaryOp;
using syntax::CompareOp;
using syntax::UnaryOp;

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

// `int | None`, which `isinstance` reads as the tuple of its classes.
class ClassUnion final : public Sequence {
 public:
  explicit ClassUnion(Values classes) : Sequence(Kind::tuple, std::move(classes)) {}

  std::string_view class_path() const override { return "types.UnionType"; }
  std::string repr() const override { throw unsupported("printing a union of classes"); }
};

Value class_union(const Value& a, const Value& b) {
  Values classes;
  for (const Value& part : {a, b}) {
    if (part.as<ClassUnion>() != nullptr) {
      classes.insert(classes.end(), part.items().begin(), part.items().end());
    } else if (is_class(part) || (part.is_none() && a.kind() != b.kind())) {
      classes.push_back(part.is_none() ? type_of(part) : part);
    } else {
      return Value::unset();
    }
  }
  return make<ClassUnion>(std::move(classes));
}

Value container_arithmetic(BinaryOp op, const Value& a, const Value& b) {
  const auto repeats = [](const Value& value) { return value.is_text() || value.is_sequence(); };
  if (op == BinaryOp::add) return joined(a, b);
  if (op == BinaryOp::multiply && repeats(a) && b.is_integer()) return repeated(a, b.integer());
  if (op == BinaryOp::multiply && repeats(b) && a.is_integer()) return repeated(b, a.integer());
  if (a.is(Kind::set) && b.is(Kind::set)) return set_arithmetic(op, a, b);
  if (op != BinaryOp::bit_or) return Value::unset();
  if (!a.is(Kind::dict) || !b.is(Kind::dict)) return class_union(a, b);
  Value merged = make_dict();
  dict_of(merged).update(a);
  dict_of(merged).update(b);
  return merged;
}

// The first answer that is set. A tensor is asked last, since it takes the other operand for data.
template <typename Question>
Value ask_operands(const Value& left, const Value& right, const Question& question) {
  for (const Value* operand : {&left, &right}) {
    if (operand->object() == nullptr || operand->is_tensor()) continue;
    if (Value answer = question(*operand->object()); answer.is_set()) return answer;
  }
  if (!left.is_tensor() && !right.is_tensor()) return Value::unset();
  return question(*(left.is_tensor() ? left : right).object());
}

Value object_arithmetic(BinaryOp op, const Value& left, const Value& right) {
  if (op == BinaryOp::modulo && left.is(Kind::string))
    return call(library_value("str.__mod__"), {left, right});
  if (has_program_class(left) || has_program_class(right)) {
    if (Value result = overridden_binary(op, left, right); result.is_set()) return result;
  }
  Value result =
      ask_operands(left, right, [&](Object& operand) { return operand.binary_operator(op, left, right); });
  return result.is_set() ? result : container_arithmetic(op, left, right);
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
    throw blaming_none(a.is_none() || b.is_none(),
                       Error("TypeError", fmt::format("'{}' not supported between instances of '{}' and '{}'",
                                                      syntax::spelling(op), type_name(a), type_name(b))));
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
  if (Object* object = operand.object()) {
    if (Value result = overridden_unary(op, operand); result.is_set()) return result;
    if (Value result = object->unary_operator(op); result.is_set()) return result;
  }
  if (op == UnaryOp::invert && operand.is_integer()) return binary(BinaryOp::subtract, -1, operand);
  if (op != UnaryOp::invert && operand.is_number())
    return binary(BinaryOp::multiply, op == UnaryOp::negate ? -1 : 1, operand);
  throw blaming_none(operand.is_none(),
                     Error("TypeError", fmt::format("bad operand type for unary {}: '{}'",
                                                    syntax::spelling(op), type_name(operand))));
}

Value binary(BinaryOp op, const Value& left, const Value& right) {
  Value result = left.is_number() && right.is_number() ? number_arithmetic(op, left, right)
                                                       : object_arithmetic(op, left, right);
  if (result.is_set()) return result;
  throw unsupported_operands(op, left, right);
}

Error unsupported_operands(BinaryOp op, const Value& left, const Value& right) {
  return blaming_none(
      left.is_none() || right.is_none(),
      Error("TypeError", fmt::format("unsupported operand type(s) for {}: '{}' and '{}'",
                                     syntax::spelling(op), type_name(left), type_name(right))));
}

Value binary_in_place(BinaryOp op, const Value& left, const Value& right) {
  if (Object* object = left.object()) {
    if (Value result = overridden_in_place(op, left, right); result.is_set()) return result;
    // A tensor gives way to any other object that knows the operator.
    const bool gives_way = left.is(Kind::tensor) && right.is(Kind::other);
    if (Value result = gives_way ? Value::unset() : object->in_place_operator(op, right); result.is_set())
      return result;
  }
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
  if (op == CompareOp::is || op == CompareOp::is_not) {
    for (const Value* operand : {&left, &right}) {
      if (const auto* unknown = operand->is(Kind::other) ? operand->as<Unknown>() : nullptr)
        unknown->require_presence();
    }
    return identical(left, right) == (op == CompareOp::is);
  }
  if (left.is_text() && right.is_text() && (shows_unknown(left) || shows_unknown(right)))
    return unknown_among({{left, right}});
  if (op == CompareOp::in || op == CompareOp::not_in) return contains(right, left) == (op == CompareOp::in);
  const bool equality = op == CompareOp::equal || op == CompareOp::not_equal;
  if (left.is_number() && right.is_number())
    return equality ? Value(equals(left, right) == (op == CompareOp::equal)) : order(op, left, right);
  if (has_program_class(left) || has_program_class(right)) {
    if (Value result = overridden_comparison(op, left, right); result.is_set()) return result;
    if (equality)
      return (left.object() != nullptr && left.object()->equals(right)) == (op == CompareOp::equal);
  }
  Value result =
      ask_operands(left, right, [&](Object& operand) { return operand.comparison(op, left, right); });
  if (result.is_set()) return result;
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

}  // namespace whygrad::dsl
