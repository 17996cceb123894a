#pragma once

#include "engine/analysis/cures/formulas/written_losses.hpp"
#include "engine/analysis/rules/wrong_loss_input/mismatches.hpp"

namespace whygrad::analysis::objective {

// Whether anything but the loss depends on what the activation gives, beyond the order of its elements. The
// Trace shows the steps that were recorded, and the code shows the model's other calls, such as those after
// training.
bool has_other_uses(const LossGraph& graph, const CureSite& site, const WrongInput& wrong,
                    const formulas::WrittenLoss& loss);

}  // namespace whygrad::analysis::objective
