#pragma once

#include <vector>

#include "engine/analysis/cures/changes.hpp"
#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::rules {

// Replaces the whole detour that begins at this cut. `stop` is an earlier stop that only prepares it.
std::vector<Fix> stay_in_framework(const CutSite& cut, const CureSite& site, Place stop = {});

// The same where a graph has refused to hand out a value, so that the run shows only that place.
std::vector<Fix> stay_in_graph(const CureSite& site);

}  // namespace whygrad::analysis::rules
