#pragma once

#include "engine/edits/source.hpp"

// Where an expression needs brackets.
namespace whygrad::edits {

// How tightly it binds, without any brackets around it. Higher is tighter.
int precedence(const Expr* expression);

// The least precedence of what can stand in its place without more brackets.
int least_precedence_at(const Source& source, const Expr* expression);

inline bool is_bracketed(const Expr* expression) { return expression->bracketed != expression->extent; }

}  // namespace whygrad::edits
