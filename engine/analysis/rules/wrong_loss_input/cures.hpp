#pragma once

#include "engine/analysis/cures/cure.hpp"
#include "engine/analysis/rules/wrong_loss_input/mismatches.hpp"

namespace whygrad::analysis::cures {

// Changes the model's output only where nothing but the loss depends on it, and else the loss.
std::vector<Fix> mend_loss_input(const CureSite& site, const AnalysisContext& context,
                                 const objective::WrongInput& wrong);

}  // namespace whygrad::analysis::cures
