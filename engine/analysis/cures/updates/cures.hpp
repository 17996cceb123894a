#pragma once

#include "engine/analysis/cures/cure.hpp"

// Cures for the way from a gradient to the weights. `step`, `pass` and `clearing` are the frames of an
// optimizer's step, a backward pass and a `zero_grad()`.
namespace whygrad::analysis::cures {

using trace::FrameId;

// clearing.cpp
Cure clear_for_each_step(FrameId step);
Cure clear_after_update(FrameId update);
Cure clear_before_pass(FrameId pass, FrameId read);
Cure move_clearing_before_pass(FrameId clearing, FrameId pass);
Cure move_clearing_after_step(FrameId clearing, FrameId step);

// stepping.cpp
Cure step_after_pass(FrameId step, FrameId pass);
Cure add_step(FrameId optimizer, FrameId pass);
Cure add_pass(FrameId step);

// scaling.cpp
Cure unscale_before_clipping(FrameId clipping, FrameId step);
Cure unscale_after_last_pass(FrameId unscaling, FrameId step);
Cure scale_the_loss(FrameId pass, FrameId step);
Cure step_through_scaler(FrameId pass, FrameId step);

// parameters.cpp. `optimizer` is where one was made.
Cure give_to_optimizer(trace::VariableId variable, FrameId optimizer, bool holds_none);
Cure make_optimizer_last(FrameId optimizer);

// weights.cpp
std::vector<Fix> make_layer_once(const CureSite& site);
std::vector<Fix> let_layer_track_variable(const CureSite& site);

}  // namespace whygrad::analysis::cures
