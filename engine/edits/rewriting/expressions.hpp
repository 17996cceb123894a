#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/edits/imports.hpp"
#include "engine/edits/rewriting/changes.hpp"

namespace whygrad::edits {

struct Pattern {
  Pattern(std::string_view text, std::vector<const Expr*> operands)
      : text(text), operands(std::move(operands)) {}

  std::string text;
  std::vector<const Expr*> operands;
};

// Fills patterns in, and replaces expressions.
class ExpressionEditor {
 public:
  ExpressionEditor(const Lines& lines, Changes& changes) : lines_(lines), changes_(changes) {}

  void replace(const Expr* expression, const Pattern& pattern);
  // Puts the name in its place, unless something else is put there.
  void give_name(const Expr* expression, const std::string& name);

  // The rest come after all of the above.
  void replace_statement(const Stmt* statement, const Pattern& pattern);
  // Each line indented as the anchor is, and ended.
  std::string statements(const Stmt* anchor, const Pattern& pattern);
  std::string item(const Expr* list, const Pattern& pattern);
  // The expression as the value of an assignment, with the replacements inside it.
  std::string value(const Expr* expression);
  // Makes the replacements that no other step has taken along, and gives their statements.
  std::vector<const Stmt*> finish();

  const std::vector<NewImport>& new_imports() const { return new_imports_; }

 private:
  // What may stand somewhere without brackets of its own.
  struct Slot {
    int least_precedence = 0;
    bool is_in_brackets = false;
    bool takes_generator = false;
  };
  // Text of the file if the range is not empty, and otherwise new text.
  struct Piece {
    Range range;
    std::string text;
  };
  using Pieces = std::vector<Piece>;
  // What a pattern takes the place of.
  struct Target {
    Site site;
    Range range;
    Slot slot;
  };

  static Slot slot_of(const Lines& lines, const Expr* expression, bool is_in_brackets);
  static bool fits(const Expr* expression, const Slot& slot);
  Target target_of(const Expr* expression, bool is_in_brackets) const;

  std::string library_name(std::string_view qualified, const Site& site);
  std::string as_python(const Pattern& pattern, const Site& site);
  void add_expression(Pieces& pieces, const Pattern& pattern, const Target& target);
  Pieces statement_pieces(const Pattern& pattern, const Target& target);
  void add_filled(Pieces& pieces, const Source& python, const Range& part, const Pattern& pattern,
                  const Target& target);
  void add_operand(Pieces& pieces, const Expr* operand, const Slot& slot, bool with_replacements);
  std::vector<const Expr*> replaced_in(const Expr* expression) const;
  std::string text_of(const Pieces& pieces) const;
  void put(const Range& range, const Pieces& pieces);

  const Lines& lines_;
  Changes& changes_;
  std::map<const Expr*, Pattern> replacements_;
  std::set<const Expr*> named_;
  std::set<const Expr*> made_;
  std::vector<NewImport> new_imports_;
};

}  // namespace whygrad::edits
