// The `match` statement. Of a pattern, the tree keeps what it reads and what it binds.
#include "engine/syntax/parser.hpp"

namespace whygrad::syntax {

// `match` is a keyword only where it opens a block.
bool Parser::sees_match() const {
  if (!sees_soft_keyword("match")) return false;
  std::size_t ahead = 1;
  while (peek(ahead).kind != TokenKind::newline && peek(ahead).kind != TokenKind::end) ++ahead;
  return sees(":", ahead - 1);
}

Stmt* Parser::match_statement() {
  refuse_to_run("`match`");
  const Span start = advance().span;
  Match match{expression_list()};
  const Span header = from(start);
  expect(":");
  if (!sees(TokenKind::newline) || peek(1).kind != TokenKind::indent) fail_expecting("an indented `case`");
  position_ += 2;
  while (!sees(TokenKind::dedent)) {
    if (!sees_soft_keyword("case")) fail_expecting("`case`");
    const Token& opener = advance();
    Case clause;
    do {
      pattern(clause);
    } while (accept(",") && !sees(":") && !sees("if"));
    if (accept("if")) clause.guard = named_expression();
    clause.body = suite(opener);
    match.cases.push_back(std::move(clause));
  }
  advance();
  return tree_.stmt(header, std::move(match));
}

void Parser::pattern(Case& clause) {
  check_stack();
  if (accept("*") || accept("**")) return capture(clause);
  do {
    closed_pattern(clause);
  } while (accept("|"));
  if (accept("as")) capture(clause);
}

void Parser::closed_pattern(Case& clause) {
  if (accept("(")) return bracketed_patterns(clause, ")");
  if (accept("[")) return bracketed_patterns(clause, "]");
  if (accept("{")) return bracketed_patterns(clause, "}");
  if (!sees(TokenKind::name)) {
    constexpr int tighter_than_bit_or = 2;
    return clause.values.push_back(binary(tighter_than_bit_or));
  }
  if (!sees(".", 1) && !sees("(", 1)) return capture(clause);
  const Span start = peek().span;
  Expr* value = name_target();
  while (accept(".")) {
    Attribute member{value, expect_name()};
    value = tree_.expr(from(start), std::move(member));
  }
  clause.values.push_back(value);
  if (accept("(")) bracketed_patterns(clause, ")");
}

// The items of a sequence or a mapping, or the arguments of a class.
void Parser::bracketed_patterns(Case& clause, std::string_view closer) {
  for (; !accept(closer); end_item(closer)) {
    if (sees(TokenKind::name) && sees("=", 1)) position_ += 2;
    pattern(clause);
    if (closer == "}" && accept(":")) pattern(clause);
  }
}

void Parser::capture(Case& clause) {
  if (sees_soft_keyword("_")) {
    advance();
  } else {
    clause.captures.push_back(name_target());
  }
}

}  // namespace whygrad::syntax
