#pragma once

#include <memory>
#include <vector>

#include "engine/edits/edit.hpp"
#include "engine/edits/source.hpp"

// What edits make of a file.
namespace whygrad::edits {

// Throws CannotEdit if Python would not compile it.
std::unique_ptr<Source> outcome_of(const Source& source, const std::vector<Edit>& edits);

// The comments of `source` that the edits remove, and do not write elsewhere.
std::vector<Span> lost_comments(const Source& source, const std::vector<Edit>& edits, const Source& outcome);

}  // namespace whygrad::edits
