#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include "engine/syntax/parser.hpp"

namespace whygrad::syntax {
namespace {

int number_base(std::string_view text) {
  const char letter = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';
  return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
}

}  // namespace

Expr* Parser::atom() {
  const Span span = peek().span;
  if (sees(TokenKind::name)) return name_target();
  if (sees(TokenKind::number)) return number();
  if (sees_string()) return strings();
  if (sees("(")) return bracketed(Collection::tuple, ")");
  if (sees("[")) return bracketed(Collection::list, "]");
  if (sees("{")) return braced();
  if (accept("None")) return tree_.expr(span, NoneLiteral{});
  if (accept("True")) return tree_.expr(span, BoolLiteral{true});
  if (accept("False")) return tree_.expr(span, BoolLiteral{false});
  if (accept("...")) return tree_.expr(span, EllipsisLiteral{});
  fail_expecting("an expression");
}

Expr* Parser::number() {
  if ((peek().text.back() | 0x20) == 'j') {
    refuse_to_run("complex numbers");
    return tree_.expr(advance().span, ImaginaryLiteral{});
  }
  const Token& token = advance();
  const int base = number_base(token.text);
  const char* first = token.text.data() + (base == 10 ? 0 : 2);
  const char* last = token.text.data() + token.text.size();

  std::int64_t integer = 0;
  const auto as_integer = std::from_chars(first, last, integer, base);
  if (as_integer.ptr == last && as_integer.ec == std::errc())
    return tree_.expr(token.span, IntLiteral{integer});

  // An integer of over 64 bits is a float. An edit needs its place, and never its value.
  if (as_integer.ptr == last && base != 10 && purpose_ == Purpose::edit)
    return tree_.expr(token.span, FloatLiteral{INFINITY});

  double real = 0;
  const auto as_real = std::from_chars(first, last, real);
  if (base != 10 || as_real.ptr != last) {
    throw trace::InputError(fmt::format("`{}` is not a number", token.text), token.span);
  }
  const bool too_small = token.text.find('-') != std::string::npos;
  if (as_real.ec != std::errc() && !too_small) real = INFINITY;
  return tree_.expr(token.span, FloatLiteral{real});
}

bool Parser::sees_string() const {
  return sees(TokenKind::string) || sees(TokenKind::bytes) || sees(TokenKind::format_start);
}

// Adjacent literals are one string.
Expr* Parser::strings() {
  const Span start = peek().span;
  const bool bytes = sees(TokenKind::bytes);
  JoinedString joined;
  while (sees_string()) {
    if (sees(TokenKind::bytes) != bytes)
      throw trace::InputError("cannot join bytes and a string", peek().span);
    if (sees(TokenKind::format_start) && peek().text == "t") refuse_to_run("t-strings");
    const Token& token = advance();
    if (token.kind == TokenKind::format_start) {
      format_parts(joined.parts);
      advance();
    } else {
      joined.parts.push_back(tree_.expr(token.span, StringLiteral{token.text, bytes}));
    }
  }
  std::string text;
  for (const Expr* part : joined.parts) {
    if (as<StringLiteral>(part) == nullptr) return tree_.expr(from(start), std::move(joined));
    text += as<StringLiteral>(part)->value;
  }
  return tree_.expr(from(start), StringLiteral{std::move(text), bytes});
}

void Parser::format_parts(std::vector<Expr*>& parts) {
  const auto take_text = [&] {
    const Token& text = advance();
    parts.push_back(tree_.expr(text.span, StringLiteral{text.text}));
  };
  while (sees(TokenKind::string) || sees("{")) {
    const Span start = peek().span;
    if (!accept("{")) {
      take_text();
      continue;
    }
    FormattedValue field{expression_list()};
    if (accept("=")) {
      take_text();
      if (sees("}")) field.conversion = 'r';
    }
    if (accept("!")) {
      if (peek().text != "r" && peek().text != "s" && peek().text != "a") fail_expecting("`r`, `s` or `a`");
      field.conversion = advance().text[0];
    }
    if (accept(":")) {
      JoinedString spec;
      format_parts(spec.parts);
      field.spec = tree_.expr(from(start), std::move(spec));
    }
    expect("}");
    parts.push_back(tree_.expr(from(start), field));
  }
}

Expr* Parser::bracketed(Collection kind, std::string_view closer) {
  const Span start = advance().span;
  Display display{kind};
  for (; !accept(closer); end_item(closer)) {
    Expr* item = list_item();
    if (display.items.empty() && sees_for()) {
      Comprehension loop =
          comprehension(kind == Collection::tuple ? Collection::generator : kind, nullptr, item);
      expect(closer);
      return tree_.expr(from(start), std::move(loop));
    }
    if (display.items.empty() && kind == Collection::tuple && accept(")")) {
      item->bracketed = from(start);
      return item;
    }
    display.items.push_back(item);
  }
  return tree_.expr(from(start), std::move(display));
}

Expr* Parser::braced() {
  const Span start = advance().span;
  DictDisplay dict;
  Display set{Collection::set};
  for (bool first = true; !accept("}"); end_item("}"), first = false) {
    if (set.items.empty() && accept("**")) {
      dict.entries.push_back({nullptr, expression()});
      continue;
    }
    Expr* key = list_item();
    const bool is_dict = first ? sees(":") : set.items.empty();
    if (is_dict) expect(":");
    Expr* value = is_dict ? expression() : nullptr;
    if (first && sees_for()) {
      Comprehension loop = is_dict ? comprehension(Collection::dict, key, value)
                                   : comprehension(Collection::set, nullptr, key);
      expect("}");
      return tree_.expr(from(start), std::move(loop));
    }
    if (is_dict) {
      dict.entries.push_back({key, value});
    } else {
      set.items.push_back(key);
    }
  }
  return set.items.empty() ? tree_.expr(from(start), std::move(dict))
                           : tree_.expr(from(start), std::move(set));
}

Comprehension Parser::comprehension(Collection kind, Expr* key, Expr* element) {
  Comprehension loop{kind, key, element};
  while (sees_for()) {
    accept_async();
    advance();
    ForClause clause{target_list()};
    expect("in");
    clause.iterable = logical(false);
    while (accept("if")) clause.conditions.push_back(logical(false));
    loop.clauses.push_back(std::move(clause));
  }
  return loop;
}

}  // namespace whygrad::syntax
