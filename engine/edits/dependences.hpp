#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/edits/blocks.hpp"
#include "engine/edits/place.hpp"

// Whether code may change places, as far as its names show. They do not show that `optimizer.step()` changes
// `model`, or that two calls draw from one random generator.
namespace whygrad::edits {

// Dotted names, also those that the called functions of the file share with their caller.
struct Uses {
  std::set<std::string> reads;
  std::set<std::string> binds;
  std::set<std::string> changes;  // in place: `a[i] = x`, `a.add_(x)`, and `a.append(x)` as a statement
  bool jumps = false;             // by `return`, `raise` or `yield`, or out of a loop that is not part of it
};

// Of the statements from `first` to `last`, with their blocks.
Uses uses_of(const Source& source, const Stmt* first, const Stmt* last);
inline Uses uses_of(const Source& source, const Stmt* statement) {
  return uses_of(source, statement, statement);
}
Uses uses_of(const Source& source, const Statements& statements);
Uses uses_of(const Source& source, const Expr* expression);
// Of all that is written after `earlier` and its blocks, and before `later`, in their scope.
Uses uses_between(const Source& source, const Stmt* earlier, const Stmt* later);

// Whether one of the names is this one, an attribute of it, or what it is an attribute of.
bool touches(const std::set<std::string>& names, std::string_view name);
bool overlap(const std::set<std::string>& some, const std::set<std::string>& others);
// What it binds or changes in place.
std::set<std::string> written(const Uses& uses);
// Neither jumps, nor binds or changes what the other uses. So they may run in either order.
bool are_independent(const Uses& one, const Uses& other);

// What they read before they have bound it themselves.
std::set<std::string> inputs_of(const Source& source, const Statements& statements);
// Running them again gives what running them once did.
bool can_repeat(const Source& source, const Statements& statements);
// Nothing that it reads is bound or changed after `from` has run and before `to` does.
bool stays_the_same(Place place, const Stmt* from, const Stmt* to);

// They are in one block, but for any `with` around either.
bool run_equally_often(const Source& source, const Stmt* one, const Stmt* other);

// Whether `Rewrite::move_before` keeps how often the statements run, and passes only independent ones.
bool can_move_before(const Source& source, const Stmt* anchor, const Stmt* first, const Stmt* last);

}  // namespace whygrad::edits
