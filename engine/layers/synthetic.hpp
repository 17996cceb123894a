#pragma once

#include "engine/layers/models.hpp"

namespace whygrad::layers {

// Queries the gradient of every trainable weight, for made-up inputs and a loss that suits each output.
// Tells the reader of the Trace so.
void differentiate_on_synthetic_data(Model& model);

}  // namespace whygrad::layers
