#pragma once

#include <memory>
#include <string>
#include <vector>

#include "importers/dsl/program.hpp"

namespace whygrad::dsl {

struct CodeCell {
  std::shared_ptr<const trace::NotebookCell> cell;
  std::vector<std::string> lines;
  bool may_raise = false;  // the cells after it run all the same
};

// IPython takes the prompts off a cell that begins with one.
std::vector<std::string> without_prompts(const std::vector<std::string>& lines);

// A program that runs the cells in order, as Jupyter does. There must be one, and none may be empty. Throws
// InputError, with the cell at fault.
Program parse_cells(const std::vector<CodeCell>& cells, const std::string& name,
                    const trace::Limits& limits = {});

}  // namespace whygrad::dsl
