#pragma once

#include <string>
#include <string_view>

namespace whygrad::dsl {

// Follows Python's brackets, strings and backslashes line by line. Unlike the lexer it can pass over a line
// that is no Python.
class LineScanner {
 public:
  void take(std::string_view line);

  bool starts_statement() const { return brackets_ == 0 && quotes_.empty() && !continued_; }
  // Whether the last statement ended in a colon.
  bool opened_block() const { return last_ == ':'; }

 private:
  int brackets_ = 0;
  std::string quotes_;  // those that close the open string
  bool continued_ = false;
  char last_ = 0;
};

}  // namespace whygrad::dsl
