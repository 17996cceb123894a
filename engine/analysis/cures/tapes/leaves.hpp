#pragma once

#include <vector>

#include "engine/analysis/cures/statements.hpp"

// Cures for a name that should hold a variable, and holds what was computed from one.
namespace whygrad::analysis::cures {

// The call within this expression that makes a variable, or a tensor that requires a gradient, if just one
// does.
const Expr* leaf_made_in(const Expr* expression);

// `nn.Parameter(x).to(device)` becomes `nn.Parameter(x.to(device))`, in the assignment at `code`.
std::vector<Fix> make_leaf_last(const Code& code);

// `w = w - step` updates the variable itself, as do the updates next to it.
std::vector<Fix> update_in_place(const CureSite& site, const Code& code);

}  // namespace whygrad::analysis::cures
