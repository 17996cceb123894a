#pragma once

#include <vector>

#include "engine/analysis/cures/statements.hpp"
#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::cures {

// unrecorded.cpp. The hops that the tape must record for the finding's sources to reach the target, in the
// order of the run. Those that only lead to what is named as a target or a teacher's answer are left out.
std::vector<Hop> hops_to_record(const CureSite& site, const CutSite& cut);
std::vector<NodeId> nodes_of(const std::vector<Hop>& hops);
// Where the user's code ran them: for the ops of a backward pass, at its query.
std::vector<FrameId> frames_of(const Trace& trace, const std::vector<Hop>& hops);

// into_tape.cpp
std::vector<Fix> move_into_tape(const CureSite& site, const CutSite& cut);
std::vector<Fix> move_after_reset(const CureSite& site, const CutSite& cut, const Pause& reset);

// into_callee.cpp
std::vector<Fix> compute_in_callee(const CureSite& site, const std::vector<FrameId>& frames,
                                   const Code& anchor);

// out_of_pause.cpp
std::vector<Fix> end_pause(const CureSite& site, const CutSite& cut, const Pause& pause);

// library_calls.cpp
std::vector<Fix> create_graph(const CureSite& site);
std::vector<Fix> draw_with_gradient(const CureSite& site);
std::vector<Fix> checkpoint_without_reentry(const CureSite& site);

}  // namespace whygrad::analysis::cures
