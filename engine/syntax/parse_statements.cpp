#include <algorithm>
#include <optional>
#include <span>

#include <fmt/core.h>

#include "engine/syntax/parser.hpp"

namespace whygrad::syntax {
namespace {

std::optional<BinaryOp> augmented_operator(const Token& token) {
  if (token.kind != TokenKind::symbol) return std::nullopt;
  for (int index = 0; index <= static_cast<int>(BinaryOp::shift_right); ++index) {
    const auto op = static_cast<BinaryOp>(index);
    if (token.text == std::string(spelling(op)) + '=') return op;
  }
  return std::nullopt;
}

}  // namespace

void Parser::statement(Block& block) {
  check_stack();
  if (sees(TokenKind::indent)) {
    throw trace::InputError(
        "unexpected indentation", peek().span,
        "line it up with the line above; copying often loses the first line's indentation");
  }
  const Span start = peek().span;
  if (Stmt* compound = compound_statement()) return block.push_back(finished(compound, start));

  const bool prints = peek().text == "print";
  do {
    simple_statement(block);
  } while (accept(";") && !sees(TokenKind::newline));
  if (!sees(TokenKind::newline)) {
    fail_expecting("the end of the line", prints ? "`print` is a function: write `print(...)`" : "");
  }
  advance();
}

// Null if the next statement is a simple one.
Stmt* Parser::compound_statement() {
  const std::size_t keyword = sees("async") ? 1 : 0;
  if (sees("if")) return if_statement();
  if (sees("for", keyword)) return for_statement();
  if (sees("while")) return while_statement();
  if (sees("with", keyword)) return with_statement();
  if (sees("try")) return try_statement();
  if (sees_match()) return match_statement();
  return sees("async") || sees("def") || sees("class") || sees("@") ? definition() : nullptr;
}

// Sets the extent of a compound statement whose last block has just been read.
Stmt* Parser::finished(Stmt* statement, const Span& start) const {
  std::size_t last = position_ - 1;
  while (tokens_[last].kind == TokenKind::dedent || tokens_[last].kind == TokenKind::newline) --last;
  const Span& end = tokens_[last].span;
  statement->extent = {start.line, start.column, end.end_line, end.end_column};
  return statement;
}

void Parser::simple_statement(Block& block) {
  const Span start = peek().span;
  if (sees("import") || sees("from")) {
    const std::size_t first = block.size();
    sees("from") ? from_statement(block) : import_statement(block);
    for (Stmt* import : std::span(block).subspan(first)) import->extent = from(start);
    return;
  }
  const bool is_alias = sees_soft_keyword("type") && peek(1).kind == TokenKind::name;
  Stmt::Node node = is_alias            ? type_alias()
                    : sees_expression() ? assignment_or_expression()
                                        : keyword_statement();
  block.push_back(tree_.stmt(from(start), std::move(node)));
}

Stmt::Node Parser::keyword_statement() {
  if (accept("pass")) return Pass{};
  if (accept("break")) return Break{};
  if (accept("continue")) return Continue{};
  if (accept("return")) return Return{sees_expression() ? expression_list() : nullptr};
  if (accept("del")) return Delete{target_list()};
  if (accept("assert")) return Assert{expression(), accept(",") ? expression() : nullptr};
  if (accept("raise")) {
    return Raise{sees_expression() ? expression() : nullptr, accept("from") ? expression() : nullptr};
  }
  if (!sees("global") && !sees("nonlocal")) fail_expecting("a statement");
  Declare declare{advance().text == "global"};
  do {
    declare.names.push_back(expect_name());
  } while (accept(","));
  return declare;
}

Stmt::Node Parser::assignment_or_expression() {
  Assign assign{.value = expression_list()};
  if (const auto op = augmented_operator(peek())) {
    advance();
    return AugmentedAssign{*op, assign.value, expression_list()};
  }
  if (accept(":")) {
    assign.annotation = expression();
    if (!sees("=")) return Annotate{assign.value, assign.annotation};
  }
  while (accept("=")) {
    assign.targets.push_back(assign.value);
    assign.value = expression_list();
  }
  if (assign.targets.empty()) return Evaluate{assign.value};
  return assign;
}

Block Parser::suite(const Token& opener) {
  expect(":");
  Block block;
  if (!sees(TokenKind::newline)) {
    statement(block);
    return block;
  }
  advance();
  if (!sees(TokenKind::indent)) {
    throw trace::InputError(
        fmt::format("the block of the `{}` on line {} has no indentation", opener.text, opener.span.line),
        peek().span, "indent the lines that belong to it; copying from a web page often loses indentation");
  }
  advance();
  while (!sees(TokenKind::dedent)) statement(block);
  advance();
  return block;
}

Block Parser::else_suite() { return sees("else") ? suite(advance()) : Block{}; }

Stmt* Parser::if_statement() {
  check_stack();
  const Token& opener = advance();
  If branch{named_expression()};
  const Span header = from(opener.span);
  branch.body = suite(opener);
  branch.otherwise = sees("elif") ? Block{if_statement()} : else_suite();
  return finished(tree_.stmt(header, std::move(branch)), header);
}

Stmt* Parser::for_statement() {
  const Span start = peek().span;
  accept_async();
  const Token& opener = advance();
  For loop{target_list()};
  expect("in");
  loop.iterable = expression_list();
  const Span header = from(start);
  loop.body = suite(opener);
  loop.otherwise = else_suite();
  return tree_.stmt(header, std::move(loop));
}

Stmt* Parser::while_statement() {
  const Token& opener = advance();
  While loop{named_expression()};
  const Span header = from(opener.span);
  loop.body = suite(opener);
  loop.otherwise = else_suite();
  return tree_.stmt(header, std::move(loop));
}

// `with (a as x, b):`, as opposed to `with (a) as x:` and `with (x := a):`.
bool Parser::sees_bracketed_managers() const {
  if (!sees("(")) return false;
  bool is_list = false;
  std::size_t ahead = 1;
  for (int depth = 1; depth > 0 && peek(ahead).kind != TokenKind::end; ++ahead) {
    if (sees("(", ahead) || sees("[", ahead) || sees("{", ahead)) ++depth;
    if (sees(")", ahead) || sees("]", ahead) || sees("}", ahead)) --depth;
    if (depth != 1) continue;
    if (sees("for", ahead) || sees("yield", ahead) || sees(":=", ahead)) return false;
    is_list = is_list || sees(",", ahead) || sees("as", ahead);
  }
  return is_list && sees(":", ahead);
}

Stmt* Parser::with_statement() {
  const Span start = peek().span;
  accept_async();
  const Token& opener = advance();
  const bool in_brackets = sees_bracketed_managers() && accept("(");
  std::vector<With> managers;
  do {
    managers.push_back({expression(), accept("as") ? postfix() : nullptr});
  } while (accept(",") && !sees(")"));
  if (in_brackets) expect(")");
  const Span header = from(start);
  Block body = suite(opener);
  for (auto manager = managers.rbegin(); manager != managers.rend(); ++manager) {
    manager->body = std::move(body);
    body = {finished(tree_.stmt(header, std::move(*manager)), header)};
  }
  return body.front();
}

Stmt* Parser::try_statement() {
  const Token& opener = advance();
  Try attempt{suite(opener)};
  if (!sees("except") && !sees("finally")) fail_expecting("`except` or `finally`");
  while (sees("except")) {
    const Token& clause = advance();
    if (sees("*")) refuse_to_run("`except*`");
    accept("*");
    // In a model, `except A, e:` is more likely Python 2 than the bare tuple of Python 3.14.
    Expr* type = sees(":") ? nullptr : purpose_ == Purpose::run ? expression() : expression_list();
    attempt.handlers.push_back({type, accept("as") ? name_target() : nullptr, suite(clause)});
  }
  attempt.otherwise = else_suite();
  if (sees("finally")) attempt.finally = suite(advance());
  return tree_.stmt(opener.span, std::move(attempt));
}

Expr* Parser::name_target() {
  const Span span = peek().span;
  return tree_.expr(span, Name{expect_name()});
}

Expr* Parser::target_list() {
  const Span start = peek().span;
  const auto target = [&] {
    const Span span = peek().span;
    if (!accept("*")) return postfix();
    Expr* starred = tree_.expr(span, Starred{postfix()});
    return spanning(starred, from(span));
  };
  Display targets{Collection::tuple, {target()}};
  if (!sees(",")) return targets.items.front();
  while (accept(",") && sees_expression()) targets.items.push_back(target());
  return tree_.expr(from(start), std::move(targets));
}

}  // namespace whygrad::syntax
