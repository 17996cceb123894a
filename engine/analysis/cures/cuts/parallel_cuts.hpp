#pragma once

#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::cures {

// For a cut that leaves its sources no gradient at all. Once it is mended, a second cut beside it is only a
// note, and notes are never edited. So the first fix also mends each such cut whose result is added or
// concatenated to this one's, as the branches of a model are. One that may be a target, a weight, a probe's
// input or a part of an estimator stays.
Cure with_parallel_cuts(Cure own, const CutSite& cut);

}  // namespace whygrad::analysis::cures
