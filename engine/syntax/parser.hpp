#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/syntax/deep_stack.hpp"
#include "engine/syntax/lexer.hpp"
#include "engine/syntax/tree.hpp"
#include "engine/trace/input_error.hpp"

namespace whygrad::syntax {

enum class Purpose : std::uint8_t {
  run,   // the tree ends with an Unsupported at the first thing that the engine cannot run
  edit,  // all of Python 3.14 is read
};

// Recursive descent. Every function throws InputError.
class Parser {
 public:
  Parser(std::vector<Token> tokens, const DeepStack& stack, Purpose purpose = Purpose::run)
      : tokens_(std::move(tokens)), stack_(stack), purpose_(purpose) {}

  Tree parse_module();

 private:
  // parser.cpp: tokens
  const Token& peek(std::size_t ahead = 0) const;
  const Token& advance();
  bool sees(TokenKind kind) const { return peek().kind == kind; }
  bool sees(std::string_view word_or_symbol, std::size_t ahead = 0) const;
  bool accept(std::string_view word_or_symbol);
  void expect(std::string_view word_or_symbol);
  std::string expect_name();
  Span from(Span start) const;  // up to the last token taken
  [[noreturn]] void fail_expecting(const std::string& wanted, const std::string& help = {}) const;
  void refuse_to_run(const std::string& feature) const;
  bool accept_async();
  bool sees_soft_keyword(std::string_view word) const { return sees(TokenKind::name) && peek().text == word; }
  void check_stack() const;
  Expr* spanning(Expr* expression, const Span& extent) const;

  // parse_statements.cpp
  void statement(Block& block);
  void simple_statement(Block& block);
  Stmt::Node keyword_statement();
  Stmt::Node assignment_or_expression();
  Stmt* compound_statement();
  Stmt* finished(Stmt* statement, const Span& start) const;
  Block suite(const Token& opener);
  Block else_suite();
  Stmt* if_statement();
  Stmt* for_statement();
  Stmt* while_statement();
  Stmt* with_statement();
  bool sees_bracketed_managers() const;
  Stmt* try_statement();
  Expr* name_target();
  Expr* target_list();

  // parse_definitions.cpp: functions, classes, type aliases and imports
  Stmt* definition();
  Stmt* class_definition(std::vector<Expr*> decorators);
  Stmt::Node type_alias();
  void type_parameters();
  std::vector<Parameter> parameters(std::string_view closer);
  void import_statement(Block& block);
  void from_statement(Block& block);
  std::string module_path();
  std::string relative_dots();

  // parse_patterns.cpp
  bool sees_match() const;
  Stmt* match_statement();
  void pattern(Case& clause);
  void closed_pattern(Case& clause);
  void bracketed_patterns(Case& clause, std::string_view closer);
  void capture(Case& clause);

  // parse_expressions.cpp: operators, calls and subscripts
  bool sees_expression() const;
  Expr* expression_list();
  Expr* yield();
  Expr* list_item();
  Expr* named_expression();
  Expr* expression();
  Expr* lambda();
  Expr* logical(bool is_and);
  Expr* negation();
  Expr* comparison();
  Expr* binary(int lowest_precedence);
  Expr* unary();
  Expr* awaited();
  Expr* postfix();
  Call call(Expr* callee);
  Expr* subscript();
  Expr* slice();
  void end_item(std::string_view closer);

  // parse_atoms.cpp: literals, and what stands in brackets
  Expr* atom();
  Expr* number();
  bool sees_string() const;
  Expr* strings();
  void format_parts(std::vector<Expr*>& parts);
  Expr* bracketed(Collection kind, std::string_view closer);
  Expr* braced();
  bool sees_for() const { return sees("for") || (sees("async") && sees("for", 1)); }
  Comprehension comprehension(Collection kind, Expr* key, Expr* element);

  std::vector<Token> tokens_;
  std::size_t position_ = 0;
  const DeepStack& stack_;
  Purpose purpose_;
  Tree tree_;
};

}  // namespace whygrad::syntax
