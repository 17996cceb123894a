#pragma once

#include "engine/analysis/cures/cure.hpp"
#include "engine/analysis/rules/broadcast_loss/crossing.hpp"

namespace whygrad::analysis::cures {

// Gives both sides one shape. An edit names its axis, so that it also holds for a batch of one row.
std::vector<Fix> match_shapes(const CureSite& site, const AnalysisContext& context,
                              const objective::Crossing& crossing);

}  // namespace whygrad::analysis::cures
