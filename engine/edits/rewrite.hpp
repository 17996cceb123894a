#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/edits/edit.hpp"
#include "engine/edits/source.hpp"

namespace whygrad::edits {

// Builds the edits of one change to a file, and touches as little text as it can.
//
// New code is a pattern. `$0`, `$1` and so on stand for expressions of the file, in brackets where they need
// them. `$torch.nn.functional.relu` stands for that name as the file spells it, and imports it if need be.
//
// A step that cannot be made safely, or is given null, leaves the whole change without edits.
class Rewrite {
 public:
  using Operands = std::vector<const Expr*>;

  explicit Rewrite(const Source& source) : source_(source) {}

  // rewrite_expressions.cpp
  Rewrite& replace(const Expr* expression, std::string_view pattern, const Operands& operands = {});
  Rewrite& set_keyword(const Expr* call, std::string_view keyword, std::string_view pattern,
                       const Operands& operands = {});
  Rewrite& remove_argument(const Expr* call, const Expr* value);

  // rewrite_statements.cpp. A pattern here is one or more statements, without indentation.
  Rewrite& replace(const Stmt* statement, std::string_view pattern, const Operands& operands = {});
  Rewrite& insert_before(const Stmt* anchor, std::string_view pattern, const Operands& operands = {});
  Rewrite& insert_after(const Stmt* anchor, std::string_view pattern, const Operands& operands = {});
  Rewrite& remove(const Stmt* statement);
  // Into the anchor's block. The statements from `first` to `last` are of one block.
  Rewrite& move_before(const Stmt* anchor, const Stmt* first, const Stmt* last);
  Rewrite& move_after(const Stmt* anchor, const Stmt* first, const Stmt* last);
  // Puts them under a new header, such as `with $torch.no_grad():`.
  Rewrite& wrap(const Stmt* first, const Stmt* last, std::string_view header, const Operands& operands = {});
  // Takes a `with` away, and leaves its block.
  Rewrite& unwrap(const Stmt* with);

  Rewrite& replace_text(const Span& span, std::string_view replacement);

  // In order of place. Empty if a step failed, two steps overlap or the result would not parse.
  std::vector<Edit> edits() const;

 private:
  struct Lines {
    int first = 0;
    int last = 0;
  };

  Rewrite& fail();
  std::string library_name(std::string_view qualified);
  // With library names spelt out, and an identifier for each operand.
  std::string as_python(std::string_view pattern);
  // Operands that lie in `span`, in order, stay where they are; any other is copied.
  Rewrite& substitute(const Span& span, std::string python, const Operands& operands);
  std::string filled(std::string_view pattern, const Operands& operands);

  bool stands_alone(const Stmt* statement) const;
  Rewrite& insert_lines(int before_line, std::string lines);
  Rewrite& reindent(Lines lines, std::string_view from, std::string_view to);
  Rewrite& move(const Stmt* anchor, int before_line, const Stmt* first, const Stmt* last);

  const Source& source_;
  std::vector<Edit> edits_;
  std::vector<std::string> new_imports_;
  bool failed_ = false;
};

}  // namespace whygrad::edits
