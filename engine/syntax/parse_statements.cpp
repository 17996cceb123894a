#include <algorithm>
#include <optional>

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

std::string first_part(const std::string& path) { return path.substr(0, path.find('.')); }

// `ClassVar`, of `typing.ClassVar[int]`.
std::string outermost_name(const Expr* annotation) {
  if (const auto* subscript = as<Subscript>(annotation)) annotation = subscript->object;
  if (const auto* attribute = as<Attribute>(annotation)) return attribute->name;
  return as<Name>(annotation) != nullptr ? as<Name>(annotation)->id : "";
}

}  // namespace

void Parser::statement(Block& block) {
  check_stack();
  if (sees(TokenKind::indent)) {
    throw trace::InputError(
        "unexpected indentation", peek().span,
        "line it up with the line above; copying often loses the first line's indentation");
  }
  if (sees("async")) refuse("`async`");
  if (sees_match()) refuse("`match`");
  if (sees(TokenKind::name) && peek().text == "type" && peek(1).kind == TokenKind::name)
    refuse("`type` statements");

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
  if (sees("if")) return if_statement();
  if (sees("for")) return for_statement();
  if (sees("while")) return while_statement();
  if (sees("with")) return with_statement();
  if (sees("try")) return try_statement();
  return sees("def") || sees("class") || sees("@") ? definition() : nullptr;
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
  if (sees("import")) return import_statement(block);
  if (sees("from")) return from_statement(block);
  const Span start = peek().span;
  Stmt::Node node = sees_expression() ? assignment_or_expression(block) : keyword_statement();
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

Stmt::Node Parser::assignment_or_expression(Block& block) {
  Assign assign{.value = expression_list()};
  if (const auto op = augmented_operator(peek())) {
    advance();
    return AugmentedAssign{*op, assign.value, expression_list()};
  }
  if (accept(":")) {
    const std::string type = outermost_name(expression());
    if (const auto* name = as<Name>(assign.value))
      block.push_back(tree_.stmt(assign.value->span, Annotate{name->id, type}));
    if (!sees("=")) return Pass{};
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
  const Token& opener = advance();
  For loop{target_list()};
  expect("in");
  loop.iterable = expression_list();
  const Span header = from(opener.span);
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

// `with (a as x, b):`, as opposed to `with (a) as x:`.
bool Parser::sees_bracketed_managers() const {
  if (!sees("(")) return false;
  std::size_t ahead = 0;
  for (int depth = 0; ahead == 0 || depth > 0; ++ahead) {
    depth += static_cast<int>(sees("(", ahead)) - static_cast<int>(sees(")", ahead));
  }
  return sees(":", ahead);
}

Stmt* Parser::with_statement() {
  const Token& opener = advance();
  const bool in_brackets = sees_bracketed_managers() && accept("(");
  std::vector<With> managers;
  do {
    managers.push_back({expression(), accept("as") ? postfix() : nullptr});
  } while (accept(",") && !sees(")"));
  if (in_brackets) expect(")");
  const Span header = from(opener.span);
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
    if (sees("*")) refuse("`except*`");
    attempt.handlers.push_back(
        {sees(":") ? nullptr : expression(), accept("as") ? name_target() : nullptr, suite(clause)});
  }
  attempt.otherwise = else_suite();
  if (sees("finally")) attempt.finally = suite(advance());
  return tree_.stmt(opener.span, std::move(attempt));
}

Stmt* Parser::definition() {
  Function function;
  while (accept("@")) {
    function.decorators.push_back(named_expression());
    if (!sees(TokenKind::newline)) fail_expecting("the end of the line");
    advance();
  }
  if (sees("class")) return class_definition(std::move(function.decorators));
  if (sees("async")) refuse("`async`");
  const Token& opener = peek();
  expect("def");
  function.name = peek().text;
  Expr* target = name_target();
  if (sees("[")) refuse("type parameters");
  expect("(");
  function.parameters = parameters(")");
  if (accept("->")) expression();
  const Span header = from(opener.span);
  function.body = suite(opener);
  return tree_.stmt(header, Assign{{target}, tree_.expr(header, std::move(function))});
}

Stmt* Parser::class_definition(std::vector<Expr*> decorators) {
  const Token& opener = advance();
  Class defined{.name = peek().text, .decorators = std::move(decorators)};
  Expr* target = name_target();
  if (sees("[")) refuse("type parameters");
  if (accept("(")) defined.bases = call(nullptr);
  const Span header = from(opener.span);
  defined.body = suite(opener);
  return tree_.stmt(header, Assign{{target}, tree_.expr(header, std::move(defined))});
}

std::vector<Parameter> Parser::parameters(std::string_view closer) {
  std::vector<Parameter> list;
  ParameterKind plain = ParameterKind::ordinary;
  for (; !accept(closer); end_item(closer)) {
    if (accept("/")) {
      for (Parameter& parameter : list) parameter.kind = ParameterKind::positional_only;
      continue;
    }
    const ParameterKind kind = accept("**")  ? ParameterKind::double_star
                               : accept("*") ? ParameterKind::star
                                             : plain;
    if (kind == ParameterKind::star || kind == ParameterKind::double_star)
      plain = ParameterKind::keyword_only;
    if (kind == ParameterKind::star && sees(",")) continue;

    const Span span = peek().span;
    Parameter parameter{expect_name(), kind};
    if (closer != ":" && accept(":")) expression();  // an annotation
    if (kind == plain && accept("=")) parameter.default_value = expression();
    if (kind == ParameterKind::ordinary && parameter.default_value == nullptr && !list.empty() &&
        list.back().default_value != nullptr) {
      throw trace::InputError("a parameter without a default follows one with a default", span);
    }
    list.push_back(std::move(parameter));
  }
  return list;
}

std::string Parser::module_path() {
  if (sees(".") || sees("...")) refuse("relative imports");
  std::string path = expect_name();
  while (accept(".")) path += "." + expect_name();
  return path;
}

void Parser::import_statement(Block& block) {
  const Span start = advance().span;
  do {
    const Span span = peek().span;
    const std::string path = module_path();
    const Import import = accept("as") ? Import{path, name_target()}
                                       : Import{path, tree_.expr(span, Name{first_part(path)}), true};
    block.push_back(tree_.stmt(from(start), import));
  } while (accept(","));
}

void Parser::from_statement(Block& block) {
  const Span start = advance().span;
  if (peek().text == "__future__") {
    while (!sees(TokenKind::newline)) advance();
    return;
  }
  const std::string path = module_path();
  expect("import");
  if (accept("*")) return block.push_back(tree_.stmt(from(start), Import{path, nullptr}));
  const bool in_brackets = accept("(");
  do {
    const Token& member = peek();
    Expr* target = name_target();
    if (accept("as")) target = name_target();
    block.push_back(tree_.stmt(member.span, Import{path + "." + member.text, target}));
  } while (accept(",") && !sees(")"));
  if (in_brackets) expect(")");
}

Expr* Parser::name_target() {
  const Span span = peek().span;
  return tree_.expr(span, Name{expect_name()});
}

Expr* Parser::target_list() {
  const Span start = peek().span;
  const auto target = [&] {
    const Span span = peek().span;
    return accept("*") ? tree_.expr(span, Starred{postfix()}) : postfix();
  };
  Display targets{Collection::tuple, {target()}};
  if (!sees(",")) return targets.items.front();
  while (accept(",") && sees_expression()) targets.items.push_back(target());
  return tree_.expr(from(start), std::move(targets));
}

}  // namespace whygrad::syntax
