#include "importers/dsl/interpreter/counted_loops.hpp"

namespace whygrad::dsl {

bool compares_a_counter(Evaluator& evaluator, const syntax::Expr& condition) {
  // Both sides of an `and` that held were evaluated, so their names are bound.
  const syntax::Expr* rest = &condition;
  for (const auto* both = syntax::as<syntax::Logical>(rest); both != nullptr && both->is_and;
       both = syntax::as<syntax::Logical>(rest)) {
    if (compares_a_counter(evaluator, *both->right)) return true;
    rest = both->left;
  }
  const auto* compare = syntax::as<syntax::Compare>(rest);
  if (compare == nullptr || syntax::as<syntax::Name>(compare->left) == nullptr) return false;
  const Value counter = evaluator.evaluate(*compare->left);
  return counter.is(Kind::integer) && !counter.has_origin();
}

}  // namespace whygrad::dsl
