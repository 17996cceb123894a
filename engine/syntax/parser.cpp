#include "engine/syntax/parser.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace whygrad::syntax {
namespace {

// It is no fault of the file, so what comes before it runs.
struct UnsupportedSyntax : trace::InputError {
  using InputError::InputError;
};

std::string describe(const Token& token) {
  switch (token.kind) {
    case TokenKind::string:
    case TokenKind::bytes:
    case TokenKind::format_start:
      return "a string";
    case TokenKind::format_end:
      return "the end of the string";
    case TokenKind::newline:
      return "the end of the line";
    case TokenKind::indent:
      return "an indented line";
    case TokenKind::dedent:
      return "the end of the block";
    case TokenKind::end:
      return "the end of the file";
    default:
      return fmt::format("`{}`", token.text);
  }
}

}  // namespace

Tree Parser::parse_module() {
  try {
    while (!sees(TokenKind::end)) statement(tree_.body);
  } catch (const UnsupportedSyntax& found) {
    tree_.body.push_back(tree_.stmt(found.span, Unsupported{found.what()}));
  }
  return std::move(tree_);
}

const Token& Parser::peek(std::size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& Parser::advance() {
  const Token& token = peek();
  if (token.kind != TokenKind::end) ++position_;
  return token;
}

bool Parser::sees(std::string_view word_or_symbol, std::size_t ahead) const {
  const Token& token = peek(ahead);
  return (token.kind == TokenKind::symbol || token.kind == TokenKind::keyword) &&
         token.text == word_or_symbol;
}

bool Parser::accept(std::string_view word_or_symbol) {
  if (!sees(word_or_symbol)) return false;
  advance();
  return true;
}

void Parser::expect(std::string_view word_or_symbol) {
  if (accept(word_or_symbol)) return;
  fail_expecting(fmt::format("`{}`", word_or_symbol),
                 word_or_symbol == ":" && sees("=") ? "to compare, write `==`" : "");
}

std::string Parser::expect_name() {
  if (!sees(TokenKind::name)) fail_expecting("a name");
  return advance().text;
}

Span Parser::from(Span start) const {
  const Span& last = tokens_[position_ - 1].span;
  return {start.line, start.column, last.end_line, last.end_column};
}

void Parser::fail_expecting(const std::string& wanted, const std::string& help) const {
  throw trace::InputError(fmt::format("expected {}, found {}", wanted, describe(peek())), peek().span, help);
}

void Parser::refuse_to_run(const std::string& feature) const {
  if (purpose_ == Purpose::run) throw UnsupportedSyntax(feature, peek().span);
}

bool Parser::accept_async() {
  if (sees("async")) refuse_to_run("`async`");
  return accept("async");
}

// For an expression whose text is not the span at which its errors are shown.
Expr* Parser::spanning(Expr* expression, const Span& extent) const {
  expression->extent = expression->bracketed = extent;
  return expression;
}

void Parser::check_stack() const {
  if (stack_.nearly_full()) throw trace::InputError("this expression is nested too deeply", peek().span);
}

}  // namespace whygrad::syntax
