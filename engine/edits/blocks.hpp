#pragma once

#include <functional>
#include <vector>

#include "engine/edits/source.hpp"

// Where statements stand to each other.
namespace whygrad::edits {

using Statements = std::vector<const Stmt*>;

// Itself and the statements around it, innermost first.
Statements enclosing(const Source& source, const Stmt* statement);
// The same up to the `def`, which is not running when its body is.
Statements enclosing_in_function(const Source& source, const Stmt* statement);
// The innermost loop around it in its own function, or null.
const Stmt* loop_around(const Source& source, const Stmt* statement);
// `with a, b:` is one statement for each manager, the second inside the first.
const Stmt* first_manager(const Source& source, const Stmt* with);

inline Statements top_level(const Source& source) { return {source.body().begin(), source.body().end()}; }
// The first block of a compound statement. Of a `with`, the one below all its managers.
Statements body_of(const Stmt* compound);
// Itself and all that it holds, in order.
Statements with_blocks(const Stmt* statement);
// All that is in the same function, or with it at the top level.
Statements statements_beside(const Source& source, const Stmt* statement);

// Those of its block.
Statements statements_before(const Source& source, const Stmt* statement);
Statements statements_after(const Source& source, const Stmt* statement);
inline bool precedes(const Stmt* one, const Stmt* other) { return one->extent.line < other->extent.line; }

// Every expression in these statements and their blocks that `wanted` accepts.
std::vector<const Expr*> find_expressions(const Statements& statements,
                                          const std::function<bool(const Expr*)>& wanted);
inline bool any_expression(const Statements& statements, const std::function<bool(const Expr*)>& wanted) {
  return !find_expressions(statements, wanted).empty();
}

}  // namespace whygrad::edits
