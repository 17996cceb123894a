#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The statements of any Python file and how they nest. The DSL's parser knows only a subset of the language.
namespace whygrad::cli {

struct Statement {
  int first_line = 0;
  int last_line = 0;
  int block_end = 0;                  // the last line of what is indented below it, or else its own
  std::optional<std::size_t> parent;  // the header that it is indented under
  // Names, and every other character but blanks alone. Comments are dropped, and a string is one `"`.
  std::vector<std::string> words;

  bool spans(int line) const { return first_line <= line && line <= last_line; }
  bool encloses(int line) const { return first_line <= line && line <= block_end; }
  bool has(std::string_view word) const;

  bool is_loop() const;
  bool is_function() const;
  bool is_branch() const;  // `if`, `elif`, `else`, `case`, `except`
  bool has_conditional_expression() const;

  // The names that it assigns to, or whose attributes or items it does.
  std::vector<std::string> targets() const;
  // As in `x = x.cuda()` and `x += 1`.
  bool only_updates_its_targets() const;
  // Dotted as far as they are names: `scaler.scale` and `backward` for `scaler.scale(loss).backward()`.
  std::vector<std::string> callees(bool outside_brackets_only = false) const;
};

std::vector<Statement> outline_python(std::string_view source);

}  // namespace whygrad::cli
