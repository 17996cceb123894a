#pragma once

#include <functional>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/analysis/cures/editing.hpp"
#include "engine/analysis/flow/trace_index.hpp"

// From the frames of a Trace to the statements that were running, and where those stand to each other.
namespace whygrad::analysis::cures {

using edits::as;
using edits::Block;
using edits::Expr;
using edits::Rewrite;
using edits::Stmt;
using edits::touches;
using edits::Uses;
using Statements = std::vector<const Stmt*>;

// The code at a frame and at each of its callers, innermost first, as far as it may be edited.
std::vector<Code> code_stack(const CureSite& site, FrameId frame);
// The part of that stack which is in the same function as `beside`, or with it at the top level of a file.
Code code_beside(const CureSite& site, FrameId frame, const Code& beside);

// Two statements of one block.
struct Siblings {
  const edits::Source* source = nullptr;  // null if there are none
  const Stmt* one = nullptr;
  const Stmt* other = nullptr;
};
// The innermost that were running at two frames. They are the same if one statement ran both.
Siblings running_siblings(const CureSite& site, FrameId one, FrameId other);

// Those of `candidates` that were running at any of the frames, in their own order.
Statements running_among(const CureSite& site, const edits::Source& source, const Statements& candidates,
                         const std::vector<FrameId>& frames);
std::vector<FrameId> frames_of(const Trace& trace, const std::vector<NodeId>& nodes);
// Those of `candidates` that make a variable, take an optimizer's step or ask this tape for a gradient. No
// edit may run one of them at another time.
Statements immovable_among(const CureSite& site, const edits::Source& source, const Statements& candidates,
                           TapeId tape);

// Itself and the statements around it, innermost first.
Statements enclosing(const edits::Source& source, const Stmt* statement);
// Itself and all that it holds, in order.
Statements with_blocks(const Stmt* statement);
inline Statements top_level(const edits::Source& source) {
  return {source.body().begin(), source.body().end()};
}
// Those of its block.
Statements statements_before(const edits::Source& source, const Stmt* statement);
Statements statements_after(const edits::Source& source, const Stmt* statement);
// The innermost loop around it in its own function, or null.
const Stmt* loop_around(const edits::Source& source, const Stmt* statement);

inline bool is_loop(const Stmt* statement) {
  return as<syntax::For>(statement) != nullptr || as<syntax::While>(statement) != nullptr;
}
inline bool precedes(const Stmt* one, const Stmt* other) { return one->extent.line < other->extent.line; }
inline bool lies_within(const Expr* inner, const Expr* outer) {
  return contains(edits::expressions_in(outer), inner);
}

Uses uses_of(const edits::Source& source, const Statements& statements);
inline Uses uses_of(const edits::Source& source, const Stmt* statement) {
  return edits::uses_of(source, statement, statement);
}
// What it binds or changes in place.
std::set<std::string> written(const Uses& uses);
bool overlap(const std::set<std::string>& some, const std::set<std::string>& others);
// What they read before they have bound it themselves.
std::set<std::string> inputs_of(const edits::Source& source, const Statements& statements);
// `a` and `b`, in backticks, for a title.
std::string results_of(const edits::Source& source, const Statements& statements);

// The Trace has seen this name hold the value.
bool is_bound_to(const Trace& trace, ValueId value, std::string_view name);

// The call, if the statement is nothing but one.
const Expr* bare_call(const Stmt* statement);
bool is_call_of(const Expr* expression, std::initializer_list<std::string_view> last_names);
bool is_literal(const Expr* expression, bool value);
// What `=` or the like of `+=` assigns to, if that is one thing or one tuple.
const Expr* assigned_by(const Stmt* statement);
// Every expression in these statements and their blocks that `wanted` accepts.
std::vector<const Expr*> find_expressions(const Statements& statements,
                                          const std::function<bool(const Expr*)>& wanted);

// The pattern of a Rewrite that writes this very code.
std::string as_pattern(std::string_view code);
// The same for a statement's lines, with the comment at their end.
std::string pattern_of(const edits::Source& source, const Stmt* statement);

// These need not stand next to each other.
void move_all_before(Rewrite& rewrite, const edits::Source& source, const Stmt* anchor,
                     const Statements& moved);
void move_all_after(Rewrite& rewrite, const edits::Source& source, const Stmt* anchor,
                    const Statements& moved);

// Adds the edits of another Rewrite to a fix, which is left without any if that one failed.
void add_edits(Fix& fix, const Rewrite& rewrite);

}  // namespace whygrad::analysis::cures
