#pragma once

#include <string>
#include <vector>

#include "engine/edits/edit.hpp"
#include "engine/edits/text.hpp"
#include "importers/json/document.hpp"

// A cell's code as the notebook's file spells it: a JSON string, or a list of them.
namespace whygrad::notebook {

// The `source` of one of the document's `code_cells`.
const json::Value& source_of_cell(const json::Value& document, int number);

// With `\n` line ends.
std::string text_of(const json::Value& source);

// The edit of the file that makes these edits of the cell, in the file's own style. They must be in order,
// and must not overlap. `file` is what the document was read from.
edits::Edit as_edit_of_file(const json::Value& source, const edits::Text& file,
                            const std::vector<edits::Edit>& cell_edits);

}  // namespace whygrad::notebook
