#pragma once

#include <vector>

#include "engine/analysis/cures/editing.hpp"
#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::cures {

// Replaces the whole detour that begins at this cut. `stop`, if any, is an earlier stop that only prepares
// it.
std::vector<Fix> stay_in_framework(const CureSite& site, const CutSite& cut, Place stop);

// The same where a graph has refused to hand out a value, so that the run shows only that place.
std::vector<Fix> stay_in_graph(const CureSite& site);

}  // namespace whygrad::analysis::cures
