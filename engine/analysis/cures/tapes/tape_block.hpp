#pragma once

#include <optional>
#include <string>

#include "engine/analysis/cures/statements.hpp"

namespace whygrad::analysis::cures {

// The `with` statement in which a tape records.
struct TapeBlock {
  const edits::Source* source = nullptr;
  const Stmt* statement = nullptr;  // all of it, also if the tape is its second manager
  Statements body;
  const Expr* constructor = nullptr;
  const Expr* name = nullptr;  // null if it has no `as`

  Code code() const { return {source, statement, constructor}; }
};

// None if a library opens the tape, or the program enters it in several places.
std::optional<TapeBlock> tape_block(const CureSite& site, TapeId tape);

inline bool is_watch(const Stmt* statement) { return is_call_of(bare_call(statement), "watch"); }

// `no_grad` and its like, as a manager or a decorator. `set_grad_enabled(training)` is the author's own
// choice.
bool always_pauses(const Expr* manager);
// One of those is around it.
bool is_paused(const edits::Source& source, const Stmt* statement);

}  // namespace whygrad::analysis::cures
