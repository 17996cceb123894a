#pragma once

#include "importers/dsl/keras/core/layer.hpp"

namespace whygrad::dsl::keras {

// Throws unless the inputs, tensors or KerasTensors, fit the `input_spec` that the layer may have.
void check_input_spec(const Layer& layer, const Value& inputs);

void add_input_spec(const Table& library);

}  // namespace whygrad::dsl::keras
