#include "engine/edits/precedence.hpp"

namespace whygrad::edits {
namespace {

namespace level {
enum : int {
  bare,
  lambda,
  conditional,
  disjunction,
  conjunction,
  negation,
  comparison,
  bit_or,
  bit_xor,
  bit_and,
  shift,
  sum,
  product,
  sign,
  power,
  primary
};
}

int level_of(syntax::BinaryOp op) {
  using enum syntax::BinaryOp;
  switch (op) {
    case bit_or:
      return level::bit_or;
    case bit_xor:
      return level::bit_xor;
    case bit_and:
      return level::bit_and;
    case shift_left:
    case shift_right:
      return level::shift;
    case add:
    case subtract:
      return level::sum;
    case power:
      return level::power;
    default:
      return level::product;
  }
}

// A tuple or a generator that has no brackets of its own.
bool begins_with_its_operand(const Expr* expression) {
  const std::vector<const Expr*> inner = operands(expression);
  return !inner.empty() && inner.front()->bracketed.line == expression->extent.line &&
         inner.front()->bracketed.column == expression->extent.column;
}

}  // namespace

int precedence(const Expr* expression) {
  using namespace syntax;
  if (const auto* binary = as<Binary>(expression)) return level_of(binary->op);
  if (const auto* unary = as<Unary>(expression))
    return unary->op == UnaryOp::logical_not ? level::negation : level::sign;
  if (const auto* logical = as<Logical>(expression))
    return logical->is_and ? level::conjunction : level::disjunction;
  if (as<Compare>(expression) != nullptr) return level::comparison;
  if (as<Conditional>(expression) != nullptr) return level::conditional;
  if (as<Function>(expression) != nullptr) return level::lambda;
  if (as<Walrus>(expression) != nullptr || as<Yield>(expression) != nullptr) return level::bare;
  if (as<IntLiteral>(expression) != nullptr) return level::power;  // `1.real` is no attribute
  const bool is_collection = as<Display>(expression) != nullptr || as<Comprehension>(expression) != nullptr;
  return is_collection && begins_with_its_operand(expression) ? level::bare : level::primary;
}

int least_precedence_at(const Source& source, const Expr* expression) {
  using namespace syntax;
  if (is_bracketed(expression)) return level::bare;
  const Expr* parent = source.parent(expression);
  if (const auto* binary = as<Binary>(parent)) {
    if (binary->op == BinaryOp::power) return binary->left == expression ? level::primary : level::sign;
    return precedence(parent) + (binary->left == expression ? 0 : 1);
  }
  if (const auto* logical = as<Logical>(parent))
    return precedence(parent) + (logical->left == expression ? 0 : 1);
  if (as<Unary>(parent) != nullptr) return precedence(parent);
  if (as<Compare>(parent) != nullptr || as<Starred>(parent) != nullptr) return level::bit_or;
  if (as<Conditional>(parent) != nullptr || as<FormattedValue>(parent) != nullptr) return level::disjunction;
  if (const auto* loop = as<Comprehension>(parent))
    return loop->element == expression ? level::lambda : level::disjunction;
  const bool is_postfix =
      as<Attribute>(parent) != nullptr || as<Call>(parent) != nullptr || as<Subscript>(parent) != nullptr;
  if (is_postfix && operands(parent).front() == expression) return level::primary;
  const auto* call = as<Call>(parent);
  const bool is_only_argument = call != nullptr && call->arguments.size() == 1 && call->keywords.empty();
  return is_only_argument && precedence(expression) == level::bare ? level::bare : level::lambda;
}

}  // namespace whygrad::edits
