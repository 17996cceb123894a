#include "engine/edits/precedence.hpp"

#include <algorithm>

namespace whygrad::edits {
namespace {

namespace level {
enum : int {
  enclosed,  // a generator, `:=` and `yield`
  tuple,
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
  awaited,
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
  if (as<Walrus>(expression) != nullptr || as<Yield>(expression) != nullptr || is_bare_generator(expression))
    return level::enclosed;
  // `1.real` is no attribute.
  if (as<Await>(expression) != nullptr || as<IntLiteral>(expression) != nullptr) return level::awaited;
  return as<Display>(expression) != nullptr && begins_with_its_operand(expression) ? level::tuple
                                                                                   : level::primary;
}

int least_precedence_at(const Source& source, const Expr* expression) {
  return is_bracketed(expression) ? level::enclosed : least_precedence_unbracketed(source, expression);
}

int least_precedence_unbracketed(const Source& source, const Expr* expression) {
  using namespace syntax;
  const Expr* parent = source.parent(expression);
  if (parent == nullptr) {
    const Stmt* statement = source.statement_of(expression);
    const auto* assign = as<Assign>(statement);
    const bool takes_tuple = as<Evaluate>(statement) != nullptr || as<Return>(statement) != nullptr ||
                             (assign != nullptr && assign->annotation != expression) ||
                             as<For>(statement) != nullptr;
    return takes_tuple ? level::tuple : level::lambda;
  }
  if (const auto* binary = as<Binary>(parent)) {
    if (binary->op == BinaryOp::power) return binary->left == expression ? level::awaited : level::sign;
    return precedence(parent) + (binary->left == expression ? 0 : 1);
  }
  if (const auto* logical = as<Logical>(parent))
    return precedence(parent) + (logical->left == expression ? 0 : 1);
  if (as<Unary>(parent) != nullptr) return precedence(parent);
  if (as<Await>(parent) != nullptr) return level::primary;
  if (as<Compare>(parent) != nullptr || as<Starred>(parent) != nullptr) return level::bit_or;
  if (const auto* dict = as<DictDisplay>(parent)) {
    const auto entry = std::ranges::find(dict->entries, expression, &DictEntry::value);
    return entry != dict->entries.end() && entry->key == nullptr ? level::bit_or : level::lambda;
  }
  if (as<Conditional>(parent) != nullptr || as<FormattedValue>(parent) != nullptr) return level::disjunction;
  if (const auto* loop = as<Comprehension>(parent))
    return loop->element == expression ? level::lambda : level::disjunction;
  if (const auto* subscript = as<Subscript>(parent))
    return subscript->index == expression ? level::tuple : level::primary;
  const auto* call = as<Call>(parent);
  return as<Attribute>(parent) != nullptr || (call != nullptr && call->callee == expression) ? level::primary
                                                                                             : level::lambda;
}

int item_precedence() { return level::lambda; }

bool is_bare_generator(const Expr* expression) {
  return as<syntax::Comprehension>(expression) != nullptr && begins_with_its_operand(expression);
}

bool is_only_argument(const Source& source, const Expr* expression) {
  const auto* call = as<syntax::Call>(source.parent(expression));
  return call != nullptr && call->callee != expression && call->arguments.size() == 1 &&
         call->keywords.empty();
}

}  // namespace whygrad::edits
