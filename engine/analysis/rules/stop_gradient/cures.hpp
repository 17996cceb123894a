#pragma once

#include <optional>
#include <vector>

#include "engine/analysis/cures/editing.hpp"
#include "engine/analysis/dialects/cut_code.hpp"
#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::cures {

// Mends a straight-through estimator, moves the stop to the operand that it was meant for, or removes it.
std::vector<Fix> lift_stop(const CureSite& site, const CutSite& cut);

// All of `x.clone().detach().requires_grad_()`, and `x`.
struct Stop {
  Place whole;
  Place operand;
  bool copies = false;
};

// estimators.cpp. An estimator is `z + stop(q - z)`. Without its stop the two `z` cancel, so that is never
// the cure. Empty if this stop is part of none.
std::optional<std::vector<Fix>> mend_estimator(const CutCode& code, const Stop& stop);
// What the stop's result meets was picked by the stop's own operand, as the nearest code of a codebook is.
bool meets_own_pick(const CutSite& cut);
// The stop in a codebook's loss is meant. What is missing is the estimator on the way out.
Fix estimate_through_pick(const CutCode& code, const Stop& stop, Place picked);

// other_reads.cpp. Those of a stop's result that serve another loss or a log. Under a tape that always
// listens they still need the stop.
std::vector<Place> reads_for_other_purposes(const CureSite& site, const CutSite& cut, Place result);
// Those that weigh another term, of an error that is also penalised itself: an advantage, beside the critic's
// loss.
std::vector<Place> reads_as_a_weight(Place result);
bool writes_into(Place read);

}  // namespace whygrad::analysis::cures
