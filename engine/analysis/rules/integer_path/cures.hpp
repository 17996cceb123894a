#pragma once

#include <vector>

#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::cures {

// For a source that is an integer from the start.
std::vector<Fix> create_as_float(const CureSite& site, const CutSite& cut);

// For a cast, a threshold or an argmax whose result becomes a float again.
std::vector<Fix> bridge_integers(const CureSite& site, const CutSite& cut);

}  // namespace whygrad::analysis::cures
