#pragma once

#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::cures {

// People answer "does not require grad" with `loss.requires_grad = True`, which hides a cut, and raises once
// that is mended. The cure's fixes then remove each such statement between the cut and the loss.
Cure without_workarounds(Cure cure, const CutSite& cut);

}  // namespace whygrad::analysis::cures
