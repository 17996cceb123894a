#pragma once

#include "engine/analysis/cures/cure.hpp"
#include "engine/analysis/flow/trace_index.hpp"

// Only what follows from the model's shapes and ops has a cure. Dead units, clamps and saturation are for the
// author.
namespace whygrad::analysis::cures {

std::vector<Fix> mend_softmax_over_one(const CureSite& site, const TraceIndex& index, NodeId softmax);

}  // namespace whygrad::analysis::cures
