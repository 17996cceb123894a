#pragma once

#include <vector>

#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::cures {

// For a variable whose name was rebound, and for a tensor that never was a leaf.
std::vector<Fix> keep_the_variable(const CureSite& site, const AnalysisContext& context,
                                   const MissingGradient& missing);

}  // namespace whygrad::analysis::cures
