#pragma once

#include <string>

#include "engine/syntax/scanner.hpp"

namespace whygrad::syntax {

// Reads the quotes and the text of one string. The fields of an f-string are code, and the lexer's to read.
class StringScanner {
 public:
  // Takes the opening quotes. `prefix` is the letters before them, which begin at `start`.
  StringScanner(Scanner& code, std::string_view prefix, trace::Span start);

  bool is_bytes() const { return bytes_; }
  bool is_formatted() const { return formatted_; }
  bool at_closing_quotes() const;
  void take_closing_quotes() { code_.skip(quotes_.size()); }

  // Up to the closing quotes, or in an f-string to the next brace, with its escapes resolved. In a field's
  // spec a doubled brace is no escape. Throws InputError.
  std::string take_text(bool in_spec = false);

 private:
  void take_escape(std::string& text);
  char32_t take_numeric_escape();

  Scanner& code_;
  trace::Span start_;
  std::string quotes_;  // one or three, straight
  bool curly_;
  bool raw_;
  bool bytes_;
  bool formatted_;
};

}  // namespace whygrad::syntax
