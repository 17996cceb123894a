#pragma once

#include "engine/analysis/cures/cure.hpp"
#include "engine/analysis/rules/wrong_loss_input/mismatches.hpp"

namespace whygrad::analysis::objective {

// Changes the model's output only where nothing but the loss depends on it, and else the loss.
Cure cure_for_wrong_input(const AnalysisContext& context, const WrongInput& wrong);

}  // namespace whygrad::analysis::objective
