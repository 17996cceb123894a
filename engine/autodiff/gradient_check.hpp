#pragma once

#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {

// Compares the gradients that the program's function `claimed` with finite differences, and adds the outcome
// to the Trace's evidence. Of the calls at one place it checks only a few.
void check_user_gradient(RunState& run, const Record& record, const Rule& rule, const Backward& pass,
                         const Tensors& claimed);

}  // namespace whygrad::autodiff
