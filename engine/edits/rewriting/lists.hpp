#pragma once

#include <string>
#include <vector>

#include "engine/edits/rewriting/expressions.hpp"

namespace whygrad::edits {

// Removes and adds what commas part: arguments, items, the managers of a `with` and the names of an import.
class ListEditor {
 public:
  ListEditor(const Lines& lines, Changes& changes, ExpressionEditor& expressions)
      : lines_(lines), changes_(changes), expressions_(expressions) {}

  void remove(const Expr* list, const Expr* item);
  // `keyword` is empty for an item or a positional argument.
  void append(const Expr* list, const std::string& keyword, const Pattern& pattern);
  // At least one item must stay.
  void remove(const std::vector<Range>& items, const std::vector<bool>& removed);
  void finish();

 private:
  struct List {
    const Expr* expression = nullptr;  // null for a part of a statement
    std::vector<Range> items;
    std::vector<bool> removed;
    std::vector<std::string> added;
  };

  List& list_of(const Expr* expression);
  Range with_comma(const Range& item) const;
  bool has_own_line(const Range& item) const;
  void remove_items(const List& list);
  void add_items(const List& list);

  const Lines& lines_;
  Changes& changes_;
  ExpressionEditor& expressions_;
  std::vector<List> lists_;
};

}  // namespace whygrad::edits
