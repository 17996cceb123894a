#pragma once

#include "engine/edits/source.hpp"

// Where an expression needs brackets.
namespace whygrad::edits {

// How tightly it binds, without any brackets around it. Higher is tighter, and 0 needs brackets everywhere.
int precedence(const Expr* expression);

// The least precedence of what can stand in its place without more brackets.
int least_precedence_at(const Source& source, const Expr* expression);
// The same, if the brackets around it were gone.
int least_precedence_unbracketed(const Source& source, const Expr* expression);
// That of an argument, or of an item of a list.
int item_precedence();

inline bool is_bracketed(const Expr* expression) { return expression->bracketed != expression->extent; }

// `x for x in y`, which shares the brackets of its call.
bool is_bare_generator(const Expr* expression);
bool is_only_argument(const Source& source, const Expr* expression);

}  // namespace whygrad::edits
