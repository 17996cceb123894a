#include "importers/dsl/interpreter/counted_loops.hpp"

namespace whygrad::dsl {
namespace {

// An attribute may be a property, so it is not read, and gets the benefit of the doubt.
bool is_counter(Evaluator& evaluator, const syntax::Expr& operand) {
  if (const auto* call = syntax::as<syntax::Call>(&operand)) {
    const auto* callee = syntax::as<syntax::Name>(call->callee);
    return callee != nullptr && callee->id == "len";
  }
  if (syntax::as<syntax::Name>(&operand) == nullptr)
    return syntax::as<syntax::Attribute>(&operand) != nullptr;
  const Value counter = evaluator.evaluate(operand);
  return counter.is(Kind::integer) && !counter.has_origin();
}

}  // namespace

bool compares_a_counter(Evaluator& evaluator, const syntax::Expr& condition) {
  // Both sides of an `and` that held were evaluated, so their names are bound.
  const syntax::Expr* rest = &condition;
  for (const auto* both = syntax::as<syntax::Logical>(rest); both != nullptr && both->is_and;
       both = syntax::as<syntax::Logical>(rest)) {
    if (compares_a_counter(evaluator, *both->right)) return true;
    rest = both->left;
  }
  if (syntax::as<syntax::Name>(rest) != nullptr) return evaluator.evaluate(*rest).is_sequence();
  const auto* compare = syntax::as<syntax::Compare>(rest);
  return compare != nullptr && is_counter(evaluator, *compare->left);
}

}  // namespace whygrad::dsl
