#pragma once

#include "engine/analysis/cures/formulas/written_losses.hpp"
#include "engine/analysis/rules/wrong_loss_input/mismatches.hpp"

namespace whygrad::analysis::cures {

// Whether anything but the loss depends on what the activation gives, beyond the order of its elements. The
// Trace shows the steps that were recorded, and the code shows the model's other calls, such as those after
// training.
bool has_other_uses(const objective::LossGraph& graph, const CureSite& site,
                    const objective::WrongInput& wrong, const WrittenLoss& loss);

// The same loss object also scores another network, in code that did not run, so no proof would see it break.
bool scores_another_network(const Trace& trace, const WrittenLoss& loss);

}  // namespace whygrad::analysis::cures
