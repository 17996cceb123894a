#pragma once

#include <functional>

#include "engine/syntax/tree.hpp"
#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl {

// `if not os.path.exists(folder): os.makedirs(folder)`. The condition is unknown, but a statement that only
// asks about the disk and tidies it has no effect on the run whichever way it goes, so it can be left out.
// `look_up` evaluates a dotted name.
bool is_housekeeping(const syntax::If& statement, const std::function<Value(const syntax::Expr&)>& look_up);

}  // namespace whygrad::dsl
