#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/edits/blocks.hpp"
#include "engine/edits/edit.hpp"

namespace whygrad::edits {

struct Draft;
using Operands = std::vector<const Expr*>;

// Builds the edits of one change to a file, and touches as little text as it can. No comment is lost, and an
// import that the change leaves unused goes too, where nothing else can need it.
//
// New code is a pattern. `$0`, `$1` and so on stand for expressions of the file, in brackets where they need
// them. `$torch.nn.functional.relu` stands for that name as the file spells it, and imports it if need be.
// `$$` is a `$`. Indent a pattern's blocks by four spaces; they get the file's own indentation.
//
// Steps speak of the file as it is, and may nest: an operand within what is replaced, and a statement that
// moves, take their own changes along. Any other operand is copied as it is written.
//
// A step that cannot be made safely, or is given null, leaves the whole change without edits.
class Rewrite {
 public:
  explicit Rewrite(const Source& source) : source_(&source) {}

  Rewrite& replace(const Expr* expression, std::string_view pattern, const Operands& operands = {});
  // Assigns it to the name on a line above its statement. It must be evaluated whenever that is, and once.
  Rewrite& extract(const Expr* expression, std::string_view name);

  Rewrite& set_keyword(const Expr* call, std::string_view keyword, std::string_view pattern,
                       const Operands& operands = {});
  // Of a list, a tuple, a set or a call that is written out.
  Rewrite& remove_item(const Expr* list, const Expr* item);
  Rewrite& append_item(const Expr* list, std::string_view pattern, const Operands& operands = {});
  Rewrite& remove_decorator(const Expr* decorator);

  // A pattern here is one or more statements. Insertions at one place keep their order. An `elif`, and a
  // later manager of a `with`, are no statements to these.
  Rewrite& replace(const Stmt* statement, std::string_view pattern, const Operands& operands = {});
  Rewrite& insert_before(const Stmt* anchor, std::string_view pattern, const Operands& operands = {});
  Rewrite& insert_after(const Stmt* anchor, std::string_view pattern, const Operands& operands = {});
  // A block that is left empty gets a `pass`.
  Rewrite& remove(const Stmt* statement);
  // Into the anchor's block, with the comments right above. The statements from `first` to `last` are of one
  // block.
  Rewrite& move_before(const Stmt* anchor, const Stmt* first, const Stmt* last);
  Rewrite& move_after(const Stmt* anchor, const Stmt* first, const Stmt* last);
  // These need not stand next to each other.
  Rewrite& move_before(const Stmt* anchor, const Statements& moved);
  Rewrite& move_after(const Stmt* anchor, const Statements& moved);
  Rewrite& copy_before(const Stmt* anchor, const Stmt* statement);
  // Puts them under a new header, such as `with $torch.no_grad():`.
  Rewrite& wrap(const Stmt* first, const Stmt* last, std::string_view header, const Operands& operands = {});
  // Takes a `with` away, and leaves its block. Of `with a, b:`, it takes the one manager.
  Rewrite& unwrap(const Stmt* with);

  Rewrite& replace_text(const Span& span, std::string_view replacement);

  // In order of place. Empty if a step failed, two steps overlap or the result would not parse.
  std::vector<Edit> edits() const;

 private:
  using Step = std::function<void(Draft&)>;

  Rewrite& add(Step step);
  // Throws CannotEdit.
  std::vector<Edit> draw_up(const std::vector<const Stmt*>& unused_imports,
                            const std::vector<Span>& lost_comments) const;

  const Source* source_;
  std::vector<Step> replacements_;  // first, since the operands of other steps may hold them
  std::vector<Step> steps_;
};

// The pattern that writes this very code.
std::string as_pattern(std::string_view code);
// The same for a statement's lines, with the comment at their end.
std::string pattern_of(const Source& source, const Stmt* statement);
// Writes this code in the place of one of the first ten operands.
void fill_operand(std::string& pattern, std::size_t operand, const std::string& code);

}  // namespace whygrad::edits
