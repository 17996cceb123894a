#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/trace/location.hpp"

namespace whygrad::edits {

using trace::Span;

// A byte of a name, a keyword or a number.
bool is_word_character(char c);
// In a list that is separated by spaces.
bool is_one_of(std::string_view word, std::string_view words);

// UTF-8 with `\n` line ends, addressed by line and column or by byte.
class Text {
 public:
  explicit Text(std::string text);

  const std::string& whole() const { return text_; }
  // A place past the end of its line is that end, and one past the last line is the end of the text.
  std::size_t offset(int line, int column) const;
  std::size_t begin(const Span& span) const { return offset(span.line, span.column); }
  std::size_t end(const Span& span) const { return offset(span.end_line, span.end_column); }
  Span span(std::size_t begin, std::size_t end) const;

  std::string_view at(const Span& span) const;
  std::string_view line(int number) const;  // without its end
  std::string_view indentation(int line) const;

 private:
  std::string text_;
  std::vector<std::size_t> line_starts_;
};

}  // namespace whygrad::edits
