#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/syntax/lexer.hpp"

namespace whygrad::dsl::indentation {

using Names = std::set<std::string>;

// What the words of one statement tell about the block that it belongs in.
struct Statement {
  trace::Span span;
  std::string keyword;  // `with`, `return`, `@`; empty for an assignment or an expression
  bool opens_block = false;
  bool follows_blank_line = false;
  bool yields = false;
  bool is_lone_name = false;  // a prompt shows its value, at the top level only
  std::string defined;        // by `def` or `class`
  Names parameters;
  Names binds;
  Names reads;
  Names methods;        // those that it calls: `append`
  Names queried_tapes;  // `tape` in `tape.gradient(y, x)`

  bool is_any(std::initializer_list<std::string_view> keywords) const;
  bool is_loop() const { return is_any({"for", "while"}); }
  // It carries an earlier statement on.
  bool is_clause() const { return is_any({"elif", "else", "except", "finally"}); }
  // Nothing that follows it in its block would run.
  bool leaves_block() const { return is_any({"return", "raise", "break", "continue"}); }
};

// The tokens must be those of `lines`, and have no indentation.
std::vector<Statement> statements_of(const std::vector<syntax::Token>& tokens,
                                     const std::vector<std::string>& lines);

}  // namespace whygrad::dsl::indentation
