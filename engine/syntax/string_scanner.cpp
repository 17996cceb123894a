#include "engine/syntax/string_scanner.hpp"

#include <charconv>

#include "engine/syntax/characters.hpp"

namespace whygrad::syntax {

StringScanner::StringScanner(Scanner& code, std::string_view prefix, trace::Span start)
    : code_(code),
      start_(start),
      quotes_(3, straight_quote(code.peek())),
      curly_(code.peek() >= 0x80),
      raw_(prefix.find_first_of("rR") != std::string_view::npos),
      bytes_(prefix.find_first_of("bB") != std::string_view::npos),
      formatted_(prefix.find_first_of("fFtT") != std::string_view::npos) {
  if (!code_.sees(quotes_)) quotes_.resize(1);
  code_.skip(quotes_.size());
}

bool StringScanner::at_closing_quotes() const {
  return curly_ ? straight_quote(code_.peek()) == quotes_[0] : code_.sees(quotes_);
}

std::string StringScanner::take_text(bool in_spec) {
  std::string text;
  bool curly_inside = false;
  while (!at_closing_quotes()) {
    if (quotes_.size() == 1 ? code_.at_line_end() : code_.at_end()) {
      throw trace::InputError(curly_inside
                                  ? "this string opens with a straight quote but closes with a curly one"
                                  : "this string is never closed",
                              start_, "end it with " + quotes_);
    }
    const char32_t c = code_.peek();
    if (formatted_ && (c == '{' || c == '}')) {
      if (in_spec || code_.byte(1) != code_.byte(0)) break;
      code_.advance();
    }
    curly_inside = curly_inside || straight_quote(c) == quotes_[0];
    if (code_.advance() == '\\') {
      take_escape(text);
    } else {
      utf8::append(text, c);
    }
  }
  return text;
}

void StringScanner::take_escape(std::string& text) {
  constexpr std::string_view letters = "\\'\"abfnrtv";
  constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
  const char c = code_.byte(0);
  const std::size_t simple = letters.find(c);
  if (raw_) {
    text += '\\';
    if (c == '\\' || c == '\'' || c == '"' || c == '\n') text += static_cast<char>(code_.advance());
  } else if (simple != std::string_view::npos || c == '\n') {
    if (code_.advance() != '\n') text += meanings[simple];
  } else if (c == 'x' || ((c == 'u' || c == 'U') && !bytes_) || (c >= '0' && c <= '7')) {
    const char32_t value = take_numeric_escape();
    if (bytes_) {
      text += static_cast<char>(value);
    } else {
      utf8::append(text, value);
    }
  } else {
    text += '\\';
    // The braces of `\N{EN DASH}` hold no field.
    if (formatted_ && code_.sees("N{")) {
      while (!code_.at_line_end() && !text.ends_with('}')) utf8::append(text, code_.advance());
    }
  }
}

char32_t StringScanner::take_numeric_escape() {
  const trace::Span start = code_.here();
  const bool octal = is_digit(code_.peek());
  const char32_t letter = octal ? 0 : code_.advance();
  const std::size_t width = octal ? 3 : letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
  const std::string_view digits = code_.rest().substr(0, width);
  std::uint32_t value = 0;
  const std::size_t used =
      std::from_chars(digits.begin(), digits.end(), value, octal ? 8 : 16).ptr - digits.begin();
  if ((!octal && used != width) || value > utf8::last_code_point)
    throw trace::InputError("invalid escape in a string", start);
  code_.skip(used);
  return utf8::is_surrogate(value) ? U'\uFFFD' : value;
}

}  // namespace whygrad::syntax
