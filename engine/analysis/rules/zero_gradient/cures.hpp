#pragma once

#include "engine/analysis/cures/cure.hpp"
#include "engine/analysis/flow/trace_index.hpp"

// Only what follows from the model's shapes and ops has a cure. Dead units, clamps and saturation are for the
// author.
namespace whygrad::analysis::rules {

Cure cure_for_softmax_over_one(const TraceIndex& index, NodeId softmax);
Cure cure_for_single_class(const TraceIndex& index, NodeId loss);

}  // namespace whygrad::analysis::rules
