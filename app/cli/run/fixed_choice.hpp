#pragma once

#include "engine/edits/source.hpp"

// Whether code may go one way in one step and another way in the next. It cannot if it tests only literals,
// the command line, the environment, and names that the file binds once, to such things.
namespace whygrad::cli {

// In a conditional expression of the statement's own.
bool may_choose_anew(const edits::Source& source, const syntax::Stmt* statement);
// Whether the statement around this one may run its block in one step and not in the next. A loop does not
// count.
bool may_be_skipped_anew(const edits::Source& source, const syntax::Stmt* statement);

}  // namespace whygrad::cli
