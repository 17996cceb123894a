#pragma once

#include "engine/layers/models.hpp"
#include "engine/layers/optimizer.hpp"

namespace whygrad::layers {

// Gives the loss, without the model's own penalties, from its outputs.
using Objective = std::function<Tensor(const Item& outputs)>;

// The sum over a model's outputs. `losses` and `shares` are one for all, a list, or a dict by output name.
Objective compiled_objective(Model& model, const Item& losses, const Item& shares, const Item& targets);

// One pass as `fit` and `evaluate` make it, which gives the whole loss. With an optimizer it trains.
double run_batch(Model& model, const Item& inputs, const Objective& objective, Optimizer* optimizer);

// Queries the gradient of every trainable weight, for made-up inputs and a loss that suits each output.
// Tells the reader of the Trace so.
void differentiate_on_synthetic_data(Model& model);

}  // namespace whygrad::layers
