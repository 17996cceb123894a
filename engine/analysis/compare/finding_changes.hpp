#pragma once

#include "engine/analysis/compare/pairing.hpp"

namespace whygrad::compare {

// How many steps a run needs before it means anything that it lacks this finding of `trace`.
std::int64_t steps_to_show(const Trace& trace, const Finding& finding);

// How closely a finding that only one run has is placed in the other. Finding the op reads the code of every
// op.
enum class Placing : std::uint8_t { at_query, at_op };

// Of all processes together, since a finding that several share stands with only one of them.
std::vector<FindingChange> finding_changes(const Comparison& comparison, const std::vector<Pairing>& pairings,
                                           Severity fail_on, Placing placing = Placing::at_op);

}  // namespace whygrad::compare
