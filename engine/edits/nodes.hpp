#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/syntax/tree.hpp"

// Questions that one node of a syntax tree can answer. Each takes null, and answers null or nothing.
namespace whygrad::edits {

using syntax::as;
using syntax::Block;
using syntax::Expr;
using syntax::Stmt;

template <typename Node>
const Node* as(const Stmt* statement) {
  return statement != nullptr ? std::get_if<Node>(&statement->node) : nullptr;
}

// What a `def` or a `class` statement defines.
template <typename Node>
const Node* defined_by(const Stmt* statement) {
  const auto* assign = as<syntax::Assign>(statement);
  return assign != nullptr && assign->value->span == statement->span ? as<Node>(assign->value) : nullptr;
}

// The expressions directly in it. The body of a lambda is one; those of a `def` and a `class` are blocks.
std::vector<const Expr*> operands(const Expr* expression);
std::vector<const Expr*> operands(const Stmt* statement);
std::vector<const Block*> blocks(const Stmt* statement);

// Itself and all that it holds, each before its operands. Of a statement, not what is in its blocks.
std::vector<const Expr*> expressions_in(const Expr* expression);
std::vector<const Expr*> expressions_in(const Stmt* statement);
// Each before those in its blocks.
std::vector<const Stmt*> statements_in(const Block& block);

// `a.b.c`. Empty unless it is a name, or a name with attributes.
std::string dotted_name(const Expr* expression);
// Evaluating it a second time has no effect and gives the same: it holds no call, `:=`, `yield` or `await`.
bool is_safe_to_repeat(const Expr* expression);

// `c`, of `a.b.c`, `a.b.c(x)` and `c(x)`.
std::string_view last_name(const Expr* expression);
// `a`, of `a.b` and `a.b(x)`.
const Expr* receiver(const Expr* expression);
// A call's argument, however it was passed. Null also if a `*` hides which it is.
const Expr* argument(const Expr* call, std::size_t position, std::string_view keyword = {});
const syntax::KeywordArgument* keyword_argument(const Expr* call, std::string_view keyword);

// Of one of these last names, which are separated by spaces.
bool is_call_of(const Expr* expression, std::string_view names);
// What a call passes under one of these keywords.
const Expr* passed_as(const Expr* call, std::string_view keywords);
bool lies_within(const Expr* inner, const Expr* outer);
bool is_literal(const Expr* expression, bool value);

// The call, if the statement is nothing but one.
const Expr* bare_call(const Stmt* statement);
// What `=` or the like of `+=` assigns to, if that is one thing or one tuple.
const Expr* assigned_by(const Stmt* statement);
inline bool is_loop(const Stmt* statement) {
  return as<syntax::For>(statement) != nullptr || as<syntax::While>(statement) != nullptr;
}
// A `def` or a `class`.
bool is_definition(const Stmt* statement);

}  // namespace whygrad::edits
