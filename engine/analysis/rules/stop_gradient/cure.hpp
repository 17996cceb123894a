#pragma once

#include <vector>

#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::rules {

// Mends a straight-through estimator, moves the stop to the operand that it was meant for, or removes it.
std::vector<Fix> lift_stop(const CutSite& cut, const CureSite& site);

}  // namespace whygrad::analysis::rules
