#pragma once

#include "app/cli/run/python_outline.hpp"

namespace whygrad::cli {

// Whether a branch, or a conditional expression in the statement, may go one way in one step and another way
// in the next. It cannot if it tests only literals, the command line, the environment, and names that the
// file binds once, to such things.
bool may_choose_anew(const std::vector<Statement>& outline, const Statement& statement);

}  // namespace whygrad::cli
