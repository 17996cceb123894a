#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "engine/syntax/parser.hpp"

namespace whygrad::syntax {
namespace {

struct Precedence {
  BinaryOp op;
  int level;
};

// `**` binds tighter than a sign on its left, so `unary` reads it.
constexpr std::array<Precedence, 12> precedences{{
    {BinaryOp::bit_or, 1},
    {BinaryOp::bit_xor, 2},
    {BinaryOp::bit_and, 3},
    {BinaryOp::shift_left, 4},
    {BinaryOp::shift_right, 4},
    {BinaryOp::add, 5},
    {BinaryOp::subtract, 5},
    {BinaryOp::multiply, 6},
    {BinaryOp::divide, 6},
    {BinaryOp::floor_divide, 6},
    {BinaryOp::modulo, 6},
    {BinaryOp::matmul, 6},
}};

}  // namespace

bool Parser::sees_expression() const {
  static constexpr std::array openers = std::to_array<std::string_view>(
      {"(", "[", "{", "-", "+", "~", "*", "...", "not", "lambda", "None", "True", "False", "yield", "await"});
  if (sees(TokenKind::symbol) || sees(TokenKind::keyword)) {
    return std::find(openers.begin(), openers.end(), peek().text) != openers.end();
  }
  return sees(TokenKind::name) || sees(TokenKind::number) || sees_string();
}

Expr* Parser::expression_list() {
  const Span start = peek().span;
  Expr* first = list_item();
  if (!sees(",")) return first;
  Display tuple{Collection::tuple, {first}};
  while (accept(",") && sees_expression()) tuple.items.push_back(list_item());
  return tree_.expr(from(start), std::move(tuple));
}

Expr* Parser::yield() {
  const Span start = advance().span;
  const bool delegates = accept("from");
  Expr* value = delegates ? expression() : sees_expression() ? expression_list() : nullptr;
  return tree_.expr(from(start), Yield{value, delegates});
}

Expr* Parser::list_item() {
  check_stack();
  if (sees("yield")) return yield();
  const Span start = peek().span;
  if (!accept("*")) return named_expression();
  Expr* value = expression();
  return tree_.expr(from(start), Starred{value});
}

Expr* Parser::named_expression() {
  if (!sees(":=", 1)) return expression();
  Expr* target = name_target();
  advance();
  Expr* value = expression();
  return tree_.expr(from(target->span), Walrus{target, value});
}

Expr* Parser::expression() {
  check_stack();
  if (sees("lambda")) return lambda();
  const Span start = peek().span;
  Expr* then = logical(false);
  if (!accept("if")) return then;
  Expr* condition = logical(false);
  expect("else");
  Expr* otherwise = expression();
  return tree_.expr(from(start), Conditional{condition, then, otherwise});
}

Expr* Parser::lambda() {
  const Span start = advance().span;
  Function function{"<lambda>", parameters(":")};
  Expr* result = expression();
  function.body = {tree_.stmt(result->span, Return{result})};
  return tree_.expr(from(start), std::move(function));
}

Expr* Parser::logical(bool is_and) {
  const Span start = peek().span;
  Expr* left = is_and ? negation() : logical(true);
  while (accept(is_and ? "and" : "or")) {
    Expr* right = is_and ? negation() : logical(true);
    left = tree_.expr(from(start), Logical{is_and, left, right});
  }
  return left;
}

Expr* Parser::negation() {
  check_stack();
  const Span start = peek().span;
  if (!accept("not")) return comparison();
  Expr* operand = negation();
  return tree_.expr(from(start), Unary{UnaryOp::logical_not, operand});
}

Expr* Parser::comparison() {
  const auto accept_operator = [&](CompareOp& op) {
    if ((sees("not") && sees("in", 1)) || (sees("is") && sees("not", 1))) {
      op = advance().text == "is" ? CompareOp::is_not : CompareOp::not_in;
      advance();
      return true;
    }
    for (int index = 0; index <= static_cast<int>(CompareOp::is); ++index) {
      op = static_cast<CompareOp>(index);
      if (accept(spelling(op))) return true;
    }
    return false;
  };
  const Span start = peek().span;
  Compare compare{binary(1)};
  for (CompareOp op{}; accept_operator(op);) compare.comparisons.push_back({op, binary(1)});
  return compare.comparisons.empty() ? compare.left : tree_.expr(from(start), std::move(compare));
}

Expr* Parser::binary(int lowest_precedence) {
  const Span start = peek().span;
  Expr* left = unary();
  while (true) {
    const auto* found = std::find_if(precedences.begin(), precedences.end(),
                                     [&](const Precedence& entry) { return sees(spelling(entry.op)); });
    if (found == precedences.end() || found->level < lowest_precedence) return left;
    advance();
    Expr* right = binary(found->level + 1);
    left = tree_.expr(from(start), Binary{found->op, left, right});
  }
}

Expr* Parser::unary() {
  check_stack();
  const Span start = peek().span;
  for (const UnaryOp op : {UnaryOp::negate, UnaryOp::plus, UnaryOp::invert}) {
    if (!accept(spelling(op))) continue;
    Expr* operand = unary();
    return tree_.expr(from(start), Unary{op, operand});
  }
  Expr* base = awaited();
  if (!accept("**")) return base;
  Expr* exponent = unary();
  return tree_.expr(from(start), Binary{BinaryOp::power, base, exponent});
}

Expr* Parser::awaited() {
  if (!sees("await")) return postfix();
  refuse_to_run("`await`");
  const Span start = advance().span;
  Expr* value = postfix();
  return tree_.expr(from(start), Await{value});
}

Expr* Parser::postfix() {
  const Span first = peek().span;
  Span start = first;
  Expr* result = atom();
  while (true) {
    Expr::Node node;
    if (accept(".")) {
      // As in Python's tracebacks, a link of a chain that has its own line is placed there.
      if (peek().span.line != start.line) start = peek().span;
      node = Attribute{result, expect_name()};
    } else if (accept("(")) {
      node = call(result);
    } else if (accept("[")) {
      node = Subscript{result, subscript()};
    } else {
      return result;
    }
    result = spanning(tree_.expr(from(start), std::move(node)), from(first));
  }
}

void Parser::end_item(std::string_view closer) {
  if (accept(",") || sees(closer)) return;
  fail_expecting(fmt::format("`,` or `{}`", closer),
                 sees_expression() ? "a comma may be missing before this" : "");
}

Call Parser::call(Expr* callee) {
  Call result{callee};
  for (; !accept(")"); end_item(")")) {
    const Span start = peek().span;
    if (accept("**")) {
      result.keywords.push_back({"", expression(), from(start)});
    } else if (sees(TokenKind::name) && sees("=", 1)) {
      const std::string& name = advance().text;
      advance();
      result.keywords.push_back({name, expression(), from(start)});
    } else {
      if (!result.keywords.empty() && !sees("*")) {
        throw trace::InputError("a positional argument follows a keyword argument", start);
      }
      Expr* argument = list_item();
      if (sees_for()) {
        Comprehension generator = comprehension(Collection::generator, nullptr, argument);
        argument = tree_.expr(from(start), std::move(generator));
      }
      result.arguments.push_back(argument);
    }
  }
  return result;
}

Expr* Parser::subscript() {
  const Span start = peek().span;
  Expr* first = slice();
  if (accept("]")) return first;
  Display tuple{Collection::tuple, {first}};
  for (end_item("]"); !sees("]"); end_item("]")) tuple.items.push_back(slice());
  const Span extent = from(start);
  advance();
  return spanning(tree_.expr(from(start), std::move(tuple)), extent);
}

Expr* Parser::slice() {
  const Span start = peek().span;
  Slice parts{sees(":") ? nullptr : list_item()};
  if (!accept(":")) return parts.start;
  if (sees_expression()) parts.stop = expression();
  if (accept(":") && sees_expression()) parts.step = expression();
  return tree_.expr(from(start), parts);
}

}  // namespace whygrad::syntax
