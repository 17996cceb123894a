#pragma once

#include "engine/trace/input_error.hpp"

// What the lexer needs to know about single characters, among them those that web pages and word processors
// put into code.
namespace whygrad::syntax {

inline bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }
bool is_name_character(char32_t c);
bool is_blank(char32_t c);
bool is_invisible(char32_t c);

// `'` or `"` for a straight or curly quote, and 0 for anything else.
char straight_quote(char32_t c);

trace::InputError stray_character(char32_t c, trace::Span span);

}  // namespace whygrad::syntax
