#pragma once

#include <string>
#include <vector>

#include "engine/edits/source.hpp"

// What a statement does in a training step, as far as its text shows.
namespace whygrad::cli {

// Dotted if they are names: `scaler.scale` and `backward` for `scaler.scale(loss).backward()`.
std::vector<std::string> callees_of(const syntax::Stmt* statement);
// Of a statement that is a call, or assigns or returns one. Otherwise empty.
std::string outermost_callee(const syntax::Stmt* statement);

// A manager or a decorator. `set_grad_enabled(step > 100)` and `with context:` need not.
bool always_pauses(const syntax::Expr* expression);

// Whether a branch that holds this statement can give the loss another way back to the sources.
bool can_reroute(const syntax::Stmt* statement, int cut_line);

// `if amp: scaler.scale(loss).backward()` beside `else: loss.backward()`, each first in its branch.
bool are_alternatives(const edits::Source& source, const syntax::Stmt* one, const syntax::Stmt* other);

}  // namespace whygrad::cli
