#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/analysis/cures/editing.hpp"

namespace whygrad::analysis {

using edits::as;
using edits::Expr;
using edits::Stmt;

// An expression of the user's, with its file.
struct Place {
  const edits::Source* source = nullptr;
  const Expr* expression = nullptr;

  explicit operator bool() const { return expression != nullptr; }
  Place at(const Expr* other) const { return {source, other}; }
  Place parent() const { return at(source->parent(expression)); }
  const Stmt* statement() const { return source->statement_of(expression); }
  std::string_view text() const { return source->text(expression); }
  std::string qualified_name() const { return edits::qualified_name(*source, expression); }

  bool operator==(const Place&) const = default;
  // As in the text, so that no fix depends on addresses.
  bool operator<(const Place& other) const;
};

inline Place place_of(const Code& code) { return {code.source, code.expression}; }

// A Rewrite for each of several files, in which an expression may be replaced more than once: as its own
// operand it stands for what it has become so far.
class Changes {
 public:
  using Operands = edits::Rewrite::Operands;

  void replace(Place place, std::string pattern, Operands operands = {});
  void replace_by(Place place, const Expr* part) { replace(place, "$0", {part}); }
  void wrap(Place place, std::string_view pattern) {
    replace(place, std::string(pattern), {place.expression});
  }
  // A replacement that comes before all others of this name.
  void rename(Place name, std::string pattern, Operands operands = {});
  void remove(const edits::Source& source, const Stmt* statement);
  // For any other step.
  edits::Rewrite& rewrite(const edits::Source& source) { return file(source).rewrite; }

  // The part that it was replaced by, or itself if it is as it was. Null if it has become new code.
  const Expr* remainder(Place place) const;

  std::vector<edits::Edit> edits() const;

 private:
  struct Step {
    std::string pattern;
    Operands operands;
  };
  struct File {
    const edits::Source* source;
    edits::Rewrite rewrite;
    std::map<const Expr*, std::vector<Step>> steps;
    std::set<const Stmt*> removed;
  };

  File& file(const edits::Source& source);
  static std::string folded(const File& file, const Expr* whole, const Expr* expression,
                            std::size_t step_count, Operands& operands);
  static void replace_within(const File& file, const Expr* expression, edits::Rewrite& rewrite);

  std::map<std::string, File> files_;
};

inline Fix restoring(std::string title, const Changes& changes) {
  return {.title = std::move(title), .edits = changes.edits()};
}

}  // namespace whygrad::analysis
