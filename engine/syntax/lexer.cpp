#include "engine/syntax/lexer.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "engine/syntax/characters.hpp"
#include "engine/syntax/string_scanner.hpp"
#include "engine/syntax/utf8.hpp"

namespace whygrad::syntax {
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

  bool has_tabs() const { return wide != narrow; }
};

class Lexer {
 public:
  Lexer(std::string_view code, const trace::Limits& limits) : code_(code), limits_(limits) {}

  std::vector<Token> run() {
    while (!code_.at_end()) line();
    for (std::size_t level = 1; level < indents_.size(); ++level) emit(TokenKind::dedent, "", code_.here());
    emit(TokenKind::end, "", tokens_.empty() ? code_.here() : tokens_.back().span);
    return std::move(tokens_);
  }

 private:
  // The token ends where the lexer now stands.
  void emit(TokenKind kind, std::string text, Span start) {
    // A token and its node take some 64 times the room of their text.
    const std::int64_t most = std::max<std::int64_t>(limits_.file_bytes / 64, 1'000'000);
    if (static_cast<std::int64_t>(tokens_.size()) > most) {
      throw InputError(fmt::format("the model is too long: it has over {} words and signs", most), start,
                       "raise `--limit file-bytes=N`, or record the program with `whygrad run`");
    }
    const Span end = code_.here();
    if (start.line < end.line || start.column < end.column)
      start = {start.line, start.column, end.line, end.column};
    tokens_.push_back({kind, std::move(text), start});
  }

  void check_nesting(std::size_t depth) const {
    if (static_cast<std::int64_t>(depth) < limits_.nesting) return;
    throw InputError(fmt::format("brackets or blocks are nested more than {} deep", limits_.nesting),
                     code_.here(), "name the inner parts, or raise `--limit nesting=N`");
  }

  void line() {
    Indentation indentation;
    while (is_blank(code_.peek()) || is_invisible(code_.peek())) {
      const char32_t c = code_.advance();
      if (c == '\f') indentation = {};
      if (is_invisible(c)) continue;
      indentation.wide += c == '\t' ? 8 - indentation.wide % 8 : 1;
      ++indentation.narrow;
    }
    skip_blanks();
    if (!code_.at_line_end()) {
      indent_to(indentation);
      tabs_seen_ = tabs_seen_ || indentation.has_tabs();
      for (; !code_.at_line_end(); skip_blanks()) token();
      if (!brackets_.empty()) {
        throw InputError(fmt::format("`{}` was never closed", brackets_.back().text), brackets_.back().span);
      }
      emit(TokenKind::newline, "", code_.here());
    }
    code_.advance();
  }

  // The first line of code sets the margin, so a block copied from inside a function reads as it is.
  void indent_to(Indentation indentation) {
    if (indents_.empty()) indents_.push_back(indentation);
    if (indentation.wide > indents_.back().wide) {
      if (indentation.narrow <= indents_.back().narrow) throw mixed_indentation();
      check_nesting(indents_.size() - 1);
      indents_.push_back(indentation);
      emit(TokenKind::indent, "", code_.here());
    }
    while (indents_.size() > 1 && indentation.wide < indents_.back().wide) {
      indents_.pop_back();
      emit(TokenKind::dedent, "", code_.here());
    }
    if (indentation.wide == indents_.back().wide) {
      if (indentation.narrow != indents_.back().narrow) throw mixed_indentation();
      return;
    }

    if (indentation.wide > 0 && tabs_seen_ != indentation.has_tabs()) throw mixed_indentation();
    throw InputError("the indentation of this line matches no block above it", code_.here(),
                     "line it up with the statement that it follows");
  }

  InputError mixed_indentation() const {
    return InputError("the indentation mixes tabs and spaces", code_.here(),
                      "indent every line with the same one");
  }

  void skip_blanks() {
    while (true) {
      const char32_t c = code_.peek();
      if (c == '#') {
        code_.skip_to_line_end();
      } else if (c == '\\') {
        continue_line();
      } else if (is_blank(c) || is_invisible(c) || (c == '\n' && !brackets_.empty())) {
        code_.advance();
      } else {
        return;
      }
    }
  }

  void continue_line() {
    const Span start = code_.here();
    code_.advance();
    while (is_blank(code_.peek())) code_.advance();
    if (code_.advance() != '\n')
      throw InputError("a `\\` that continues a line must be the last thing on it", start);
  }

  void token() {
    const char32_t c = code_.peek();
    if (is_digit(c) || (c == '.' && is_digit(code_.byte(1)))) return number();
    if (is_name_character(c)) return word();
    if (straight_quote(c) != 0) return string("", code_.here());
    symbol();
  }

  void number() {
    const Span start = code_.here();
    const bool hexadecimal = code_.sees("0x") || code_.sees("0X");
    std::string text;
    bool has_point = hexadecimal;  // or can have none
    while (true) {
      const char32_t c = code_.peek();
      const bool exponent_sign = (c == '+' || c == '-') && !hexadecimal && (text.back() | 0x20) == 'e';
      const bool point = c == '.' && !has_point;
      if (!(c < 0x80 && is_name_character(c)) && !exponent_sign && !point) break;
      if (!hexadecimal && !(text == "0" && c == 'o') && sees_keyword_after_number()) break;
      has_point = has_point || point || (c | 0x20) == 'e' || (c | 0x20) == 'j';
      if (code_.advance() != '_') text += static_cast<char>(c);
    }
    emit(TokenKind::number, std::move(text), start);
  }

  // `1if x else 2`
  bool sees_keyword_after_number() const {
    return std::ranges::any_of(std::array{"and", "else", "for", "if", "in", "is", "not", "or"},
                               [&](const char* keyword) { return code_.sees(keyword); });
  }

  void word() {
    const Span start = code_.here();
    std::string text;
    while (is_name_character(code_.peek())) utf8::append(text, code_.advance());
    if (straight_quote(code_.peek()) != 0 && text.size() <= 2 &&
        text.find_first_not_of("rRbBfFtTuU") == std::string::npos) {
      return string(text, start);
    }
    const bool reserved = std::binary_search(keywords.begin(), keywords.end(), text);
    emit(reserved ? TokenKind::keyword : TokenKind::name, std::move(text), start);
  }

  void symbol() {
    const Span start = code_.here();
    for (const std::string_view text : long_symbols) {
      if (text[0] == code_.byte(0) && code_.sees(text)) return take_symbol(text);
    }
    const char c = code_.byte(0);
    if (short_symbols.find(c) == std::string_view::npos) throw stray_character(code_.peek(), start);
    if (opening_brackets.find(c) != std::string_view::npos) open_bracket(c);
    if (closing_brackets.find(c) != std::string_view::npos) close_bracket(c);
    take_symbol({&c, 1});
  }

  void take_symbol(std::string_view text) {
    const Span start = code_.here();
    code_.skip(text.size());
    emit(TokenKind::symbol, std::string(text), start);
  }

  void open_bracket(char bracket) {
    check_nesting(brackets_.size());
    brackets_.push_back({TokenKind::symbol, {bracket}, code_.here()});
  }

  void close_bracket(char bracket) {
    if (brackets_.empty()) throw InputError(fmt::format("`{}` closes nothing", bracket), code_.here());
    const Token& open = brackets_.back();
    if (open.text[0] != opening_brackets[closing_brackets.find(bracket)]) {
      throw InputError(
          fmt::format("`{}` does not match the `{}` on line {}", bracket, open.text, open.span.line),
          code_.here());
    }
    brackets_.pop_back();
  }

  void string(std::string_view prefix, Span start) {
    StringScanner literal(code_, prefix, start);
    if (literal.is_formatted()) {
      emit(TokenKind::format_start, prefix.find_first_of("tT") != std::string_view::npos ? "t" : "", start);
      format_parts(literal, false);
      literal.take_closing_quotes();
      emit(TokenKind::format_end, "", start);
    } else {
      std::string text = literal.take_text();
      literal.take_closing_quotes();
      emit(literal.is_bytes() ? TokenKind::bytes : TokenKind::string, std::move(text), start);
    }
  }

  void format_parts(StringScanner& literal, bool in_spec) {
    while (!literal.at_closing_quotes()) {
      const Span start = code_.here();
      std::string text = literal.take_text(in_spec);
      if (!text.empty()) emit(TokenKind::string, std::move(text), start);
      if (code_.peek() == '{') {
        format_field(literal);
      } else if (code_.peek() == '}') {
        if (in_spec) return;
        throw InputError("a single `}` is not allowed in an f-string", code_.here(), "write `}}`");
      }
    }
  }

  void format_field(StringScanner& literal) {
    const Span start = code_.here();
    symbol();
    const std::size_t depth = brackets_.size();
    const std::string_view field = code_.rest();
    const auto at_expression_end = [&] {
      const char c = code_.byte(0);
      return brackets_.size() == depth &&
             (c == '}' || c == ':' || ((c == '!' || c == '=') && code_.byte(1) != '='));
    };
    for (skip_blanks(); !code_.at_end() && !at_expression_end(); skip_blanks()) token();
    if (code_.peek() == '=') {
      take_symbol("=");
      skip_blanks();
      emit(TokenKind::string, std::string(field.substr(0, field.size() - code_.rest().size())), start);
    }
    if (code_.peek() == '!') {
      take_symbol("!");
      word();
      skip_blanks();
    }
    if (code_.peek() == ':') {
      take_symbol(":");
      format_parts(literal, true);
    }
    if (code_.peek() != '}') throw InputError("this `{` of an f-string was never closed", start);
    symbol();
  }

  Scanner code_;
  const trace::Limits& limits_;
  bool tabs_seen_ = false;
  std::vector<Indentation> indents_;
  std::vector<Token> brackets_;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view code, const trace::Limits& limits) {
  return Lexer(code, limits).run();
}

}  // namespace whygrad::syntax
