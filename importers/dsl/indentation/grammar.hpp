#pragma once

#include <vector>

#include "importers/dsl/indentation/statements.hpp"

namespace whygrad::dsl::indentation {

// For each statement, the earlier one that Python's grammar ties it to, or else -1: the `if` or `elif` of an
// `else`, the `try` of an `except`, the loop of a `break`, the `def` of a `return`. Where several could be
// meant, it is the nearest that can still be open.
std::vector<int> find_owners(const std::vector<Statement>& statements);

}  // namespace whygrad::dsl::indentation
