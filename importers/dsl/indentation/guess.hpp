#pragma once

#include <vector>

#include "importers/dsl/indentation/statements.hpp"

namespace whygrad::dsl::indentation {

struct Placement {
  int depth = 0;           // how many blocks hold the statement
  bool is_certain = true;  // Python would accept no other
};

// One for each statement. Within what the grammar allows, a block lasts while its names are used, and a
// tape's block until the tape is asked for a gradient.
std::vector<Placement> guess_placements(const std::vector<Statement>& statements);

}  // namespace whygrad::dsl::indentation
