#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "importers/dsl/notebook/cells.hpp"
#include "importers/json/document.hpp"

// Jupyter's `.ipynb` files. docs/files.md describes what becomes of them.
namespace whygrad::notebook {

// Of any version and language.
bool is_notebook(const json::Value& document);

// The code cells that hold something. `text` is what the document was read from. Throws InputError.
std::vector<dsl::CodeCell> code_cells(const json::Value& document, std::string_view text,
                                      const std::string& name);

}  // namespace whygrad::notebook
