#include "engine/syntax/parser.hpp"

namespace whygrad::syntax {

Stmt* Parser::definition() {
  Function function;
  while (accept("@")) {
    function.decorators.push_back(named_expression());
    if (!sees(TokenKind::newline)) fail_expecting("the end of the line");
    advance();
  }
  if (sees("class")) return class_definition(std::move(function.decorators));
  const Span start = peek().span;
  accept_async();
  const Token& opener = peek();
  expect("def");
  function.name = peek().text;
  Expr* target = name_target();
  type_parameters();
  expect("(");
  function.parameters = parameters(")");
  if (accept("->")) function.returns = expression();
  const Span header = from(start);
  function.body = suite(opener);
  return tree_.stmt(header, Assign{{target}, tree_.expr(header, std::move(function))});
}

Stmt* Parser::class_definition(std::vector<Expr*> decorators) {
  const Token& opener = advance();
  Class defined{.name = peek().text, .decorators = std::move(decorators)};
  Expr* target = name_target();
  type_parameters();
  if (accept("(")) defined.bases = call(nullptr);
  const Span header = from(opener.span);
  defined.body = suite(opener);
  return tree_.stmt(header, Assign{{target}, tree_.expr(header, std::move(defined))});
}

Stmt::Node Parser::type_alias() {
  refuse_to_run("`type` statements");
  advance();
  Expr* target = name_target();
  type_parameters();
  expect("=");
  return Assign{{target}, expression()};
}

void Parser::type_parameters() {
  if (!sees("[")) return;
  refuse_to_run("type parameters");
  for (advance(); !accept("]"); end_item("]")) {
    if (sees("*") || sees("**")) advance();
    expect_name();
    if (accept(":")) expression();
    if (accept("=")) list_item();
  }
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
    Parameter parameter{.name = expect_name(), .kind = kind, .span = span};
    if (closer != ":" && accept(":")) parameter.annotation = sees("*") ? list_item() : expression();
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
  std::string path = expect_name();
  while (accept(".")) path += "." + expect_name();
  return path;
}

std::string Parser::relative_dots() {
  std::string dots;
  while (sees(".") || sees("...")) {
    refuse_to_run("relative imports");
    dots += advance().text;
  }
  return dots;
}

void Parser::import_statement(Block& block) {
  const Span start = advance().span;
  do {
    const Span span = peek().span;
    const std::string path = module_path();
    Import import = accept("as") ? Import{path, name_target()}
                                 : Import{path, tree_.expr(span, Name{path.substr(0, path.find('.'))}), true};
    import.item = from(span);
    block.push_back(tree_.stmt(from(start), std::move(import)));
  } while (accept(","));
}

void Parser::from_statement(Block& block) {
  const Span start = advance().span;
  if (purpose_ == Purpose::run && peek().text == "__future__") {
    while (!sees(TokenKind::newline)) advance();
    return;
  }
  const std::string dots = relative_dots();
  const std::string path = !dots.empty() && sees("import") ? dots : dots + module_path();
  expect("import");
  if (accept("*")) return block.push_back(tree_.stmt(from(start), Import{path, nullptr}));
  const std::string prefix = path == dots ? path : path + ".";
  const bool in_brackets = accept("(");
  do {
    const Token& member = peek();
    Expr* target = name_target();
    if (accept("as")) target = name_target();
    block.push_back(tree_.stmt(member.span, Import{prefix + member.text, target, false, from(member.span)}));
  } while (accept(",") && !sees(")"));
  if (in_brackets) expect(")");
}

}  // namespace whygrad::syntax
