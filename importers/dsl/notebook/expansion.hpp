#pragma once

#include <vector>

#include "engine/syntax/lexer.hpp"
#include "importers/dsl/notebook/magics.hpp"

// Writes out in Python's tokens what IPython does beside Python. Whatever is added has the span of its cause.
namespace whygrad::dsl {

using Tokens = std::vector<syntax::Token>;

// Takes the tokens of `CodeWithoutMagics::code`.
Tokens expand_line_magics(Tokens tokens, const std::vector<Magic>& magics);

// These take and give whole statements, with no `end` token.

// The last statement must be an expression. Shows its value, unless a semicolon follows it.
void show_last_value(Tokens& statements);
void apply_cell_magic(Tokens& statements, const Magic& magic);
// Prints an exception and goes on.
void allow_exception(Tokens& statements);

}  // namespace whygrad::dsl
