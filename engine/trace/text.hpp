#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/trace/stats.hpp"

// Small text helpers that every layer above the Trace needs.
namespace whygrad::trace {

// Where a column begins in a UTF-8 line; the line's size if it is shorter.
std::size_t byte_offset(std::string_view line, int column);

std::vector<std::string> split_lines(std::string_view text);

// Whether one of the phrases stands in the text with no letter or digit right before or after it.
bool has_any_phrase(std::string_view text, std::initializer_list<std::string_view> phrases);

// The candidate that `word` is most likely a misspelling of.
std::optional<std::string> closest_spelling(std::string_view word,
                                            const std::vector<std::string>& candidates);

// As Python writes a tuple: `()`, `(3,)`, `(None, 3)`.
std::string shape_text(const Shape& shape);

// Three significant digits, and never the look of an integer: `6.0`, `0.125`, `3.2e-09`, `nan`.
std::string number_text(double number);

}  // namespace whygrad::trace
