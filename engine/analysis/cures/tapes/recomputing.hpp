#pragma once

#include <string_view>
#include <vector>

#include "engine/analysis/cures/statements.hpp"

// Cures for a value that is computed too early, or once for all steps.
namespace whygrad::analysis::cures {

// Runs the statements that made these nodes just before `anchor`, which may be in a later loop or in a
// function. They move there, or are copied if other code needs them where they are. `where` ends the title.
std::vector<Fix> compute_anew(const CureSite& site, const TraceIndex& index, const std::vector<NodeId>& nodes,
                              const Code& anchor, std::string_view where);

// Where one method stores what these nodes made in an attribute, the method that reads it computes it.
std::vector<Fix> compute_where_read(const CureSite& site, const TraceIndex& index,
                                    const std::vector<NodeId>& nodes);

// Without its edits, the fix for statements that will run in every step where they ran once.
Fix repeating(const CureSite& site, const TraceIndex& index, const edits::Source& source,
              const Statements& statements, std::string title);

}  // namespace whygrad::analysis::cures
