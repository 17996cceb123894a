#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/edits/rewriting/lists.hpp"

namespace whygrad::edits {

enum class Side : std::uint8_t { before, after };

// Adds, removes and moves statements. One that shares its line gets its own where that is needed.
class StatementEditor {
 public:
  StatementEditor(const Lines& lines, Changes& changes, ExpressionEditor& expressions, ListEditor& lists)
      : source_(lines.source()), lines_(lines), changes_(changes), expressions_(expressions), lists_(lists) {}

  // additions.cpp
  void replace(const Stmt* statement, const Pattern& pattern);
  void insert(const Stmt* anchor, Side side, const Pattern& pattern);
  void extract(const Expr* expression, const std::string& name);
  void copy_before(const Stmt* anchor, const Stmt* statement);
  void wrap(const Stmt* first, const Stmt* last, const Pattern& header);

  // removals.cpp
  void remove(const Stmt* statement);
  void remove_decorator(const Expr* decorator);
  void unwrap(const Stmt* with);
  void move(const Stmt* anchor, Side side, const Stmt* first, const Stmt* last);
  // What depends on all steps together: new imports, blocks that are left empty, lines that lose a part.
  void finish();
  // Last of all, since lines that move or are indented anew take their changes along.
  void relocate();

 private:
  using Statements = std::span<Stmt* const>;
  struct Move {
    std::size_t destination = 0;  // the index of its Change
    Statements statements;
    Shift shift;
    bool stays = false;  // it is already there, and is only indented anew
  };

  // additions.cpp
  void require_statement(const Stmt* statement) const;
  Statements run_of(const Stmt* first, const Stmt* last) const;
  const Stmt* next_in_block(const Stmt* statement) const;
  bool has_own_lines(Statements run) const;
  std::size_t top_of_comments(const Stmt* statement) const;
  std::size_t break_line_before(const Stmt* statement);
  void break_line_after(const Stmt* statement);
  std::size_t add_destination(const Stmt* anchor, Side side);
  void fill(std::size_t destination, std::string lines);
  void fill(std::size_t destination, const Shift& shift, const std::string& text);
  void add_imports();

  // removals.cpp
  void add_move(const Stmt* anchor, Side side, Statements run);
  bool is_in_place(const Move& move);
  void finish_with(const Stmt* outermost);
  void finish_block(const Block& block);
  void remove_from_line(Statements line);
  void take_away(Change change);

  const Source& source_;
  const Lines& lines_;
  Changes& changes_;
  ExpressionEditor& expressions_;
  ListEditor& lists_;
  std::set<std::size_t> broken_before_;
  std::set<const Block*> gaining_;
  std::set<const Stmt*> leaving_;    // their blocks
  std::set<const Stmt*> removed_;    // those of them whose text has yet to be taken away
  std::set<const Stmt*> discarded_;  // removed or replaced, with all that is in them
  std::set<const Stmt*> unwrapped_;
  std::vector<const Stmt*> anchors_;
  std::vector<Move> moves_;
  std::vector<Shift> shifts_;
};

}  // namespace whygrad::edits
