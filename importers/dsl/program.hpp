#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/trace/input_error.hpp"
#include "engine/trace/limits.hpp"

namespace whygrad::trace {
class Trace;
struct NotebookCell;
}  // namespace whygrad::trace

namespace whygrad::syntax {
class Tree;
}

namespace whygrad::dsl {

struct SavedModel;

// The stretch of a Program's lines that came from one cell of a notebook.
struct CellLines {
  std::shared_ptr<const trace::NotebookCell> cell;
  int lines_before = 0;
  int line_count = 0;

  // Makes a span of the Program count the cell's lines.
  trace::Span within(trace::Span span) const;
};

// A model that is ready to run, any number of times and on any thread. Cheap to copy.
struct Program {
  std::string name;                // the file, as reports show it
  std::vector<std::string> lines;  // the text that the tree's spans point into
  std::shared_ptr<const syntax::Tree> tree;
  std::vector<std::string> globals;               // by slot
  std::vector<CellLines> cells;                   // of a notebook, in order
  std::shared_ptr<const SavedModel> saved_model;  // what a `.keras` archive holds beside the architecture
};

// The position of the cell that a line of the Program lies in. There must be a cell.
std::size_t cell_at(const std::vector<CellLines>& cells, int line);

// Puts a Program's text into a Trace, and gives the places of its spans there.
class SourceMap {
 public:
  SourceMap(const Program& program, trace::Trace& trace);

  trace::Location locate(const trace::Span& span) const;

 private:
  const std::vector<CellLines>& cells_;
  std::vector<trace::Symbol> files_;  // one for each cell, or the Program's
};

// Reads a model from the result of `decode`. Throws InputError.
Program parse(std::string_view text, const std::string& name, const trace::Limits& limits = {});

// Resolves the names in a tree that another importer built from `text`. Throws InputError.
Program make_program(syntax::Tree tree, std::string_view text, const std::string& name);

}  // namespace whygrad::dsl
