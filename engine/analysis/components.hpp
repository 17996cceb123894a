#pragma once

#include <vector>

#include "engine/analysis/diagnosis.hpp"
#include "engine/analysis/flow/trace_index.hpp"

namespace whygrad::analysis {

// A verdict for each component probe in the trace's evidence.
std::vector<ComponentVerdict> judge_components(const TraceIndex& index);

}  // namespace whygrad::analysis
