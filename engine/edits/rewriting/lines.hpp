#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "engine/edits/source.hpp"

// The parts of a Rewrite, each built on those before it: lines, changes, expressions, lists, statements.
namespace whygrad::edits {

struct CannotEdit : std::exception {};

inline void require(bool is_safe) {
  if (!is_safe) throw CannotEdit();
}

// In bytes.
struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  bool empty() const { return begin == end; }
  bool holds(const Range& inner) const { return begin <= inner.begin && inner.end <= end; }
  bool operator==(const Range&) const = default;
};

// How a Source is laid out in lines. Here its last line always has an end.
class Lines {
 public:
  explicit Lines(const Source& source);

  const Source& source() const { return source_; }
  const std::string& text() const { return text_; }
  std::string_view at(const Range& range) const;
  Range range(const Span& span) const;
  Range range(const Stmt* statement) const { return range(statement->extent); }
  // The byte there, but `"` anywhere in a string and `#` anywhere in a comment. A line end outside the text.
  char sign(std::size_t at) const { return at < signs_.size() ? signs_[at] : '\n'; }
  int bracket_depth(std::size_t at) const { return depths_[at]; }

  std::size_t line_start(std::size_t at) const;
  std::size_t next_line(std::size_t at) const;
  // Of the line on which the statement or the clause begins, before any brackets, strings and backslashes.
  std::size_t logical_start(std::size_t at) const;
  std::size_t after_spaces(std::size_t at) const;
  std::size_t before_spaces(std::size_t at) const;
  // The first sign from here on that is no space, comment, backslash or line end.
  std::size_t next_sign(std::size_t at) const;

  bool begins_line(std::size_t at) const { return before_spaces(at) == line_start(at); }
  bool ends_line(std::size_t at) const;  // but for a comment
  bool is_blank_line(std::size_t start) const;
  bool is_comment_line(std::size_t start) const;
  bool is_in_string(std::size_t start) const { return start > 0 && sign(start - 1) != '\n'; }
  // It breaks a line where only brackets around it allow that.
  bool relies_on_brackets(const Range& range) const;
  // False if its lines hold a prompt or a magic.
  bool is_python(const Range& range) const;

  Range margin(std::size_t at) const;                    // of that line, after any form feed
  std::string indentation(const Stmt* statement) const;  // that it has, or would have on a line of its own
  const std::string& indentation_step() const { return step_; }

  // Not `b` of `a; b` or of `if a: b`.
  bool begins_line(const Stmt* statement) const;
  bool ends_line(const Stmt* statement) const;
  bool follows_its_header(const Stmt* statement) const;  // `b` and `c` of `if a: b; c`

 private:
  void find_signs();
  void find_step();

  const Source& source_;
  std::string text_;
  std::string signs_;
  std::vector<std::int16_t> depths_;
  std::string step_ = "    ";
};

}  // namespace whygrad::edits
