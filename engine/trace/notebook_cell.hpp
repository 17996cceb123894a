#pragma once

#include <string>
#include <vector>

#include "engine/trace/location.hpp"

// Each code cell of a notebook is a SourceFile of its own, so a span counts the lines of its cell.
namespace whygrad::trace {

class Trace;

// Where a line of a cell begins in the notebook's file, inside a JSON string.
struct SavedLine {
  int line = 0;
  int column = 0;
  // The column of each character that JSON escapes, once for every further character that the escape takes.
  std::vector<int> escapes;
};

struct NotebookCell {
  std::string notebook;  // its file
  int number = 0;        // from 1, among cells of every type
  std::vector<SavedLine> saved_lines;

  // `train.ipynb:cell 3`, the path of its SourceFile.
  std::string path() const;
  // Where a span of the cell lies in the notebook's file. Unknown if the cell has no such line.
  Span saved_span(const Span& span) const;
};

// Null if the file is no cell.
const NotebookCell* cell_of(const Trace& trace, Symbol file);
const NotebookCell* cell_of(const Trace& trace, const std::string& path);

// `line 7`, or `line 7 of cell 3`.
std::string line_words(const Trace& trace, const Location& location);

}  // namespace whygrad::trace
