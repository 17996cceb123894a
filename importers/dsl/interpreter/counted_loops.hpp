#pragma once

#include "importers/dsl/interpreter/evaluator.hpp"

namespace whygrad::dsl {

// Whether the condition of a `while`, which has just held, compares a counter: `step < steps`,
// `len(samples) < 1000`, or a list that is being emptied. Such a loop is taken to have an end, as a `for` is.
// It reads only names, so it changes nothing.
bool compares_a_counter(Evaluator& evaluator, const syntax::Expr& condition);

}  // namespace whygrad::dsl
