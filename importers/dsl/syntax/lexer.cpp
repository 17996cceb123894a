#include "importers/dsl/syntax/lexer.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/core.h>

#include "importers/dsl/syntax/characters.hpp"
#include "importers/dsl/syntax/utf8.hpp"

namespace whygrad::dsl::syntax {
namespace {

using trace::InputError;
using trace::Span;

constexpr std::array keywords = std::to_array<std::string_view>(
    {"False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
     "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
     "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
     "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"});

// Longest first.
constexpr std::array long_symbols = std::to_array<std::string_view>(
    {"**=", "//=", ">>=", "<<=", "...", "**", "//", ">>", "<<", "<=", ">=", "==",
     "!=",  "->",  ":=",  "+=",  "-=",  "*=", "/=", "%=", "@=", "&=", "|=", "^="});
constexpr std::string_view short_symbols = "+-*/%@&|^~<>=.,:;()[]{}";
constexpr std::string_view opening_brackets = "([{";
constexpr std::string_view closing_brackets = ")]}";

// Two lines are indented alike only if they are so for both widths of a tab.
struct Indentation {
  int wide = 0;
  int narrow = 0;
};

struct Quoting {
  Span start;
  char quote = 0;
  bool curly = false;
  bool triple = false;
  bool raw = false;
  bool bytes = false;
  bool formatted = false;
};

class Lexer {
 public:
  Lexer(std::string_view code, const trace::Limits& limits) : code_(code), limits_(limits) {}

  std::vector<Token> run() {
    while (!at_end()) line();
    for (std::size_t level = 1; level < indents_.size(); ++level) emit(TokenKind::dedent, "", here());
    emit(TokenKind::end, "", tokens_.empty() ? here() : tokens_.back().span);
    return std::move(tokens_);
  }

 private:
  bool at_end() const { return position_ >= code_.size(); }
  bool sees(std::string_view text) const { return code_.substr(position_).starts_with(text); }
  char byte(std::size_t ahead) const {
    return position_ + ahead < code_.size() ? code_[position_ + ahead] : '\0';
  }
  Span here() const { return {line_, column_, line_, column_ + 1}; }

  char32_t peek() const {
    std::size_t position = position_;
    return at_end() ? 0 : utf8::next(code_, position);
  }

  char32_t advance() {
    if (at_end()) return 0;
    const char32_t c = utf8::next(code_, position_);
    line_ += c == '\n' ? 1 : 0;
    column_ = c == '\n' ? 1 : column_ + 1;
    return c;
  }

  void skip(std::size_t count) {
    while (count-- > 0) advance();
  }

  void skip_to_line_end() {
    while (!at_end() && peek() != '\n') advance();
  }

  // The token ends where the lexer now stands.
  void emit(TokenKind kind, std::string text, Span start) {
    // A token and its node take some 64 times the room of their text.
    const std::int64_t most = std::max<std::int64_t>(limits_.file_bytes / 64, 1'000'000);
    if (static_cast<std::int64_t>(tokens_.size()) > most) {
      throw InputError(fmt::format("the model is too long: it has over {} words and signs", most), start,
                       "raise `--limit file-bytes=N`, or record the program with `whygrad run`");
    }
    if (start.line < line_ || start.column < column_) start = {start.line, start.column, line_, column_};
    tokens_.push_back({kind, std::move(text), start});
  }

  void check_nesting(std::size_t depth) const {
    if (static_cast<std::int64_t>(depth) < limits_.nesting) return;
    throw InputError(fmt::format("brackets or blocks are nested more than {} deep", limits_.nesting), here(),
                     "name the inner parts, or raise `--limit nesting=N`");
  }

  void line() {
    Indentation indentation;
    while (is_blank(peek()) || is_invisible(peek())) {
      const char32_t c = advance();
      if (is_invisible(c)) continue;
      indentation.wide += c == '\t' ? 8 - indentation.wide % 8 : 1;
      ++indentation.narrow;
    }
    // A notebook's `%magic` and `!shell` lines mean nothing to the model.
    if (peek() == '#' || peek() == '%' || peek() == '!') skip_to_line_end();
    if (!at_end() && peek() != '\n') {
      indent_to(indentation);
      while (skip_blanks(), !at_end() && peek() != '\n') token();
      if (!brackets_.empty()) {
        throw InputError(fmt::format("`{}` was never closed", brackets_.back().text), brackets_.back().span);
      }
      emit(TokenKind::newline, "", here());
    }
    advance();
  }

  // The first line of code sets the margin, so a block copied from inside a function reads as it is.
  void indent_to(Indentation indentation) {
    if (indents_.empty()) indents_.push_back(indentation);
    if (indentation.wide > indents_.back().wide) {
      if (indentation.narrow <= indents_.back().narrow) throw mixed_indentation();
      check_nesting(indents_.size() - 1);
      indents_.push_back(indentation);
      emit(TokenKind::indent, "", here());
    }
    while (indents_.size() > 1 && indentation.wide < indents_.back().wide) {
      indents_.pop_back();
      emit(TokenKind::dedent, "", here());
    }
    if (indentation.wide == indents_.back().wide) {
      if (indentation.narrow != indents_.back().narrow) throw mixed_indentation();
      return;
    }
    const auto has_tabs = [](Indentation level) { return level.wide != level.narrow; };
    if (indentation.wide > 0 && tabs_seen_ != has_tabs(indentation)) throw mixed_indentation();
    throw InputError("the indentation of this line matches no block above it", here(),
                     "line it up with the statement that it follows");
  }

  InputError mixed_indentation() const {
    return InputError("the indentation mixes tabs and spaces", here(), "indent every line with the same one");
  }

  void skip_blanks() {
    tabs_seen_ = tabs_seen_ || indents_.back().wide != indents_.back().narrow;
    while (true) {
      const char32_t c = peek();
      if (c == '#') {
        skip_to_line_end();
      } else if (c == '\\') {
        continue_line();
      } else if (is_blank(c) || is_invisible(c) || (c == '\n' && !brackets_.empty())) {
        advance();
      } else {
        return;
      }
    }
  }

  void continue_line() {
    const Span start = here();
    advance();
    while (is_blank(peek())) advance();
    if (advance() != '\n')
      throw InputError("a `\\` that continues a line must be the last thing on it", start);
  }

  void token() {
    const char32_t c = peek();
    if (is_digit(c) || (c == '.' && is_digit(byte(1)))) return number();
    if (is_name_character(c)) return word();
    if (straight_quote(c) != 0) return string("", here());
    symbol();
  }

  void number() {
    const Span start = here();
    const bool hexadecimal = sees("0x") || sees("0X");
    std::string text;
    bool has_point = false;
    while (true) {
      const char32_t c = peek();
      const bool exponent_sign = (c == '+' || c == '-') && !hexadecimal && (text.back() | 0x20) == 'e';
      const bool point = c == '.' && !has_point;
      if (!(c < 0x80 && is_name_character(c)) && !exponent_sign && !point) break;
      has_point = has_point || point;
      if (advance() != '_') text += static_cast<char>(c);
    }
    emit(TokenKind::number, std::move(text), start);
  }

  void word() {
    const Span start = here();
    std::string text;
    while (is_name_character(peek())) utf8::append(text, advance());
    if (straight_quote(peek()) != 0 && text.size() <= 2 &&
        text.find_first_not_of("rRbBfFuU") == std::string::npos) {
      return string(text, start);
    }
    const bool reserved = std::binary_search(keywords.begin(), keywords.end(), text);
    emit(reserved ? TokenKind::keyword : TokenKind::name, std::move(text), start);
  }

  void symbol() {
    const Span start = here();
    for (const std::string_view text : long_symbols) {
      if (text[0] == byte(0) && sees(text)) return take_symbol(text);
    }
    const char c = byte(0);
    if (short_symbols.find(c) == std::string_view::npos) throw stray_character(peek(), start);
    if (opening_brackets.find(c) != std::string_view::npos) open_bracket(c);
    if (closing_brackets.find(c) != std::string_view::npos) close_bracket(c);
    take_symbol({&c, 1});
  }

  void take_symbol(std::string_view text) {
    const Span start = here();
    skip(text.size());
    emit(TokenKind::symbol, std::string(text), start);
  }

  void open_bracket(char bracket) {
    check_nesting(brackets_.size());
    brackets_.push_back({TokenKind::symbol, {bracket}, here()});
  }

  void close_bracket(char bracket) {
    if (brackets_.empty()) throw InputError(fmt::format("`{}` closes nothing", bracket), here());
    const Token& open = brackets_.back();
    if (open.text[0] != opening_brackets[closing_brackets.find(bracket)]) {
      throw InputError(
          fmt::format("`{}` does not match the `{}` on line {}", bracket, open.text, open.span.line), here());
    }
    brackets_.pop_back();
  }

  void string(const std::string& prefix, Span start) {
    const auto has = [&](const char* letters) { return prefix.find_first_of(letters) != std::string::npos; };
    Quoting quoting{.start = start, .raw = has("rR"), .bytes = has("bB"), .formatted = has("fF")};
    quoting.quote = straight_quote(peek());
    quoting.curly = peek() >= 0x80;
    quoting.triple = sees(std::string(3, quoting.quote));
    const std::size_t quotes = quoting.triple ? 3 : 1;
    skip(quotes);
    if (quoting.formatted) {
      emit(TokenKind::format_start, "", start);
      format_parts(quoting, false);
      skip(quotes);
      emit(TokenKind::format_end, "", start);
    } else {
      std::string text = string_text(quoting, false);
      skip(quotes);
      emit(quoting.bytes ? TokenKind::bytes : TokenKind::string, std::move(text), start);
    }
  }

  bool at_closing_quote(const Quoting& quoting) const {
    if (quoting.curly) return straight_quote(peek()) == quoting.quote;
    return byte(0) == quoting.quote && (!quoting.triple || sees(std::string(3, quoting.quote)));
  }

  // Up to the closing quote, or in an f-string to the next brace.
  std::string string_text(const Quoting& quoting, bool in_spec) {
    std::string text;
    bool curly_inside = false;
    while (!at_closing_quote(quoting)) {
      const char32_t c = peek();
      if (at_end() || (c == '\n' && !quoting.triple)) {
        throw InputError(curly_inside ? "this string opens with a straight quote but closes with a curly one"
                                      : "this string is never closed",
                         quoting.start,
                         fmt::format("end it with {}", std::string(quoting.triple ? 3 : 1, quoting.quote)));
      }
      if (quoting.formatted && (c == '{' || c == '}')) {
        if (in_spec || byte(1) != byte(0)) break;
        advance();
      }
      curly_inside = curly_inside || straight_quote(c) == quoting.quote;
      if (advance() == '\\') {
        escape(quoting, text);
      } else {
        utf8::append(text, c);
      }
    }
    return text;
  }

  void escape(const Quoting& quoting, std::string& text) {
    constexpr std::string_view letters = "\\'\"abfnrtv";
    constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
    const char c = byte(0);
    const std::size_t simple = letters.find(c);
    if (quoting.raw) {
      text += '\\';
      if (simple < 3) text += static_cast<char>(advance());
    } else if (simple != std::string_view::npos || c == '\n') {
      if (advance() != '\n') text += meanings[simple];
    } else if (c == 'x' || c == 'u' || c == 'U' || (c >= '0' && c <= '7')) {
      const char32_t code = numeric_escape();
      if (quoting.bytes) {
        text += static_cast<char>(code);
      } else {
        utf8::append(text, code);
      }
    } else {
      text += '\\';
    }
  }

  char32_t numeric_escape() {
    const Span start = here();
    const bool octal = is_digit(peek());
    const char32_t letter = octal ? 0 : advance();
    const std::size_t width = octal ? 3 : letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
    const std::string_view digits = code_.substr(position_, width);
    std::uint32_t code = 0;
    const std::size_t used =
        std::from_chars(digits.begin(), digits.end(), code, octal ? 8 : 16).ptr - digits.begin();
    if ((!octal && used != width) || code > 0x10FFFF) throw InputError("invalid escape in a string", start);
    skip(used);
    return (code & 0x1FF800) == 0xD800 ? 0xFFFD : code;
  }

  void format_parts(const Quoting& quoting, bool in_spec) {
    while (!at_closing_quote(quoting)) {
      const Span start = here();
      std::string text = string_text(quoting, in_spec);
      if (!text.empty()) emit(TokenKind::string, std::move(text), start);
      if (peek() == '{') {
        format_field(quoting);
      } else if (peek() == '}') {
        if (in_spec) return;
        throw InputError("a single `}` is not allowed in an f-string", here(), "write `}}`");
      }
    }
  }

  void format_field(const Quoting& quoting) {
    const Span start = here();
    symbol();
    const std::size_t depth = brackets_.size();
    const std::size_t first = position_;
    const auto at_expression_end = [&] {
      const char c = byte(0);
      return brackets_.size() == depth &&
             (c == '}' || c == ':' || ((c == '!' || c == '=') && byte(1) != '='));
    };
    while (skip_blanks(), !at_end() && !at_expression_end()) token();
    if (peek() == '=') {
      take_symbol("=");
      skip_blanks();
      emit(TokenKind::string, std::string(code_.substr(first, position_ - first)), start);
    }
    if (peek() == '!') {
      take_symbol("!");
      word();
    }
    if (peek() == ':') {
      take_symbol(":");
      format_parts(quoting, true);
    }
    if (peek() != '}') throw InputError("this `{` of an f-string was never closed", start);
    symbol();
  }

  std::string_view code_;
  const trace::Limits& limits_;
  std::size_t position_ = 0;
  int line_ = 1;
  int column_ = 1;
  bool tabs_seen_ = false;
  std::vector<Indentation> indents_;
  std::vector<Token> brackets_;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view code, const trace::Limits& limits) {
  return Lexer(code, limits).run();
}

}  // namespace whygrad::dsl::syntax
