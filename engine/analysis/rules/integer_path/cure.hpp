#pragma once

#include <vector>

#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::rules {

// For a source that is an integer from the start.
std::vector<Fix> create_as_float(const CutSite& cut, const CureSite& site);

// For a cast, a threshold or an argmax whose result becomes a float again.
std::vector<Fix> bridge_integers(const CutSite& cut, const CureSite& site);

}  // namespace whygrad::analysis::rules
