#pragma once

#include <string>

#include "engine/analysis/diagnosis.hpp"
#include "engine/analysis/flow/routes.hpp"

// The gradient that a source would get if its cuts passed it on.
namespace whygrad::analysis {

// Empty unless the route has a step, such as rounding, that no repair could differentiate.
std::string why_nothing_is_lost(const TraceIndex& index, const Hop& blamed, const Route& route);

// Fills in `lost` from the trace's evidence, if a probe has measured it.
void add_measured_loss(const Trace& trace, Finding& finding);

}  // namespace whygrad::analysis
