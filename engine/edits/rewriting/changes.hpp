#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/edits/edit.hpp"
#include "engine/edits/rewriting/lines.hpp"

namespace whygrad::edits {

// Of insertions at one byte, the order in which they stand.
enum class Rank : std::uint8_t { suffix, item, lines_after, lines_before, header, margin, prefix };

struct Change {
  Range range;
  std::string text;
  Rank rank = Rank::prefix;
  bool is_whole_lines = false;
  bool takes_statements_away = false;
  Range anchor;           // of new statements, the one that they stand beside
  std::size_t depth = 0;  // and the width of its indentation
};

// Lines that get another indentation.
struct Shift {
  Range range;
  std::string from;
  std::string to;
  bool is_whole_lines = true;  // or else it begins with a statement, and ends with one
  // New statements at either end of the range belong to it only if they are indented deeper than this.
  std::size_t outer_depth = from.size();
};

// Changes of bytes, which end as Edits.
class Changes {
 public:
  explicit Changes(const Lines& lines) : lines_(lines) {}

  std::size_t add(Change change);  // gives its index
  void replace(const Range& range, std::string text);
  // With its line, if nothing else is on that. A comment after it stays.
  Change removal(const Range& range) const;
  Change& operator[](std::size_t index) { return changes_[index]; }
  bool inserts_statements_in(const Range& range, std::size_t except = std::string::npos) const;

  // Also of the new text in the range, so this comes after that is added.
  void reindent(const Shift& shift);
  std::string copy(const Shift& shift) const;
  // A copy with the changes made so far in the range, which are then no longer made there.
  std::string take(const Shift& shift);
  // Gives a comment in removed text a line above its statement.
  void keep_comment(const Range& comment);

  std::vector<Edit> edits() const;

 private:
  std::vector<Change> joined() const;
  std::string applied(const Range& range) const;

  const Lines& lines_;
  std::vector<Change> changes_;
  std::vector<Range> shifted_;
};

}  // namespace whygrad::edits
