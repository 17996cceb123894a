#pragma once

#include "engine/analysis/cures/cure.hpp"
#include "engine/analysis/rules/broadcast_loss/crossing.hpp"

namespace whygrad::analysis::objective {

// Gives both sides one shape. An edit names its axis, so that it also holds for a batch of one row.
Cure cure_for_crossing(const AnalysisContext& context, const Crossing& crossing);

}  // namespace whygrad::analysis::objective
