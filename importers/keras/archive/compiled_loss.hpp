#pragma once

#include "importers/keras/writer.hpp"

namespace whygrad::keras {

// What the model was compiled with: for each of its outputs, None or a tuple of a loss, that loss's name and
// its weight. It is None if the model was not compiled, and a string that names the loss if whygrad lacks it.
Expr* compiled_losses(const json::Value& model, Writer& writer);

}  // namespace whygrad::keras
