#pragma once

#include "engine/analysis/cures/cure.hpp"
#include "engine/analysis/flow/non_finite_origin.hpp"

namespace whygrad::analysis::cures {

// The usual cures for a NaN or an infinity that is born there. A constant goes only where an op meets the
// very edge of its domain: a number that is well beyond it, a run that has diverged and bad data are for the
// author.
std::vector<Fix> avoid_non_finite(const CureSite& site, const TraceIndex& index, const Origin& origin);

// For an op that is only inferred to have made it, so that its operands in that step are unknown.
std::vector<Fix> guard_suspect(const CureSite& site, const TraceIndex& index, NodeId op);

}  // namespace whygrad::analysis::cures
