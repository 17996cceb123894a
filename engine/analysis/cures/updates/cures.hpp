#pragma once

#include "engine/analysis/cures/cure.hpp"

// Cures for the way from a gradient to the weights. `step`, `pass` and `clearing` are the frames of an
// optimizer's step, a backward pass and a `zero_grad()`.
namespace whygrad::analysis::cures {

using trace::FrameId;

// clearing.cpp
std::vector<Fix> clear_for_each_step(const CureSite& site, FrameId step);
std::vector<Fix> clear_after_update(const CureSite& site, FrameId update);
std::vector<Fix> clear_before_pass(const CureSite& site, FrameId pass, FrameId read);
std::vector<Fix> move_clearing_before_pass(const CureSite& site, FrameId clearing, FrameId pass);
std::vector<Fix> move_clearing_after_step(const CureSite& site, FrameId clearing, FrameId step);

// stepping.cpp
std::vector<Fix> step_after_pass(const CureSite& site, FrameId step, FrameId pass);
std::vector<Fix> add_step(const CureSite& site, FrameId optimizer, FrameId pass);
std::vector<Fix> add_pass(const CureSite& site, FrameId step);

// scaling.cpp
std::vector<Fix> unscale_before_clipping(const CureSite& site, FrameId clipping, FrameId step);
std::vector<Fix> unscale_after_last_pass(const CureSite& site, FrameId unscaling, FrameId step);
std::vector<Fix> scale_the_loss(const CureSite& site, FrameId pass, FrameId step);
std::vector<Fix> step_through_scaler(const CureSite& site, FrameId pass, FrameId step);

// parameters.cpp. `optimizer` is where one was made.
std::vector<Fix> give_to_optimizer(const CureSite& site, trace::VariableId variable, FrameId optimizer,
                                   bool holds_none);
std::vector<Fix> make_optimizer_last(const CureSite& site, FrameId optimizer);

// weights.cpp
std::vector<Fix> make_layer_once(const CureSite& site);
std::vector<Fix> ask_for_layer(const CureSite& site);
std::vector<Fix> let_layer_track_variable(const CureSite& site);

}  // namespace whygrad::analysis::cures
