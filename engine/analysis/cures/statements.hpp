#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/analysis/cures/editing.hpp"
#include "engine/analysis/flow/trace_index.hpp"

// From the frames of a Trace to the statements that were running, and what these mean for a fix.
namespace whygrad::analysis::cures {

// The code at a frame and at each of its callers, innermost first, as far as it may be edited.
std::vector<Code> code_stack(const CureSite& site, FrameId frame);
// The part of that stack which is in the same function as `beside`, or with it at the top level of a file.
Code code_beside(const CureSite& site, FrameId frame, const Code& beside);

// Two statements of one block.
struct Siblings {
  const edits::Source* source = nullptr;  // null if there are none
  const Stmt* one = nullptr;
  const Stmt* other = nullptr;
};
// The innermost that were running at two frames. They are the same if one statement ran both.
Siblings running_siblings(const CureSite& site, FrameId one, FrameId other);

// Those of `candidates` that were running at any of the frames, in their own order.
Statements running_among(const CureSite& site, const edits::Source& source, const Statements& candidates,
                         const std::vector<FrameId>& frames);
std::vector<FrameId> frames_of(const Trace& trace, const std::vector<NodeId>& nodes);
// Those of `candidates` that make a variable, take an optimizer's step or ask this tape for a gradient. No
// edit may run one of them at another time.
Statements immovable_among(const CureSite& site, const edits::Source& source, const Statements& candidates,
                           TapeId tape);

// `a` and `b`, in backticks, for a title.
std::string results_of(const edits::Source& source, const Statements& statements);

// The Trace has seen this name hold the value.
bool is_bound_to(const Trace& trace, ValueId value, std::string_view name);

// Adds the edits of another Rewrite to a fix, which is left without any if that one failed.
void add_edits(Fix& fix, const Rewrite& rewrite);

}  // namespace whygrad::analysis::cures
