#pragma once

#include "importers/dsl/keras/models/models.hpp"
#include "importers/dsl/keras/training/optimizer.hpp"

namespace whygrad::dsl::keras {

// Gives the loss, without the model's own penalties, from its outputs.
using Objective = std::function<Tensor(const Value& outputs)>;

// The sum over a model's outputs. Each item is one for all, a list, or a dict by output name.
Objective compiled_objective(Model& model, const Value& losses, const Value& shares, const Value& targets,
                             const Value& sample_weights);

struct Differentiated {
  Tensor loss;                  // with the model's penalties
  std::vector<Update> updates;  // one for each trainable weight
};

// Calls the model with `training=True` under a tape, and queries that.
Differentiated differentiate(Model& model, const Value& inputs, const Objective& objective);

// One pass as `fit` and `evaluate` make it, which gives the whole loss. With an optimizer it trains.
double run_batch(Model& model, const Value& inputs, const Objective& objective, Optimizer* optimizer);

}  // namespace whygrad::dsl::keras
