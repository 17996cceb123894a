#pragma once

#include "importers/dsl/runtime/library.hpp"

namespace whygrad::dsl {

// For the importer of Keras JSON. No model's text can spell these members of `keras`.
inline constexpr const char* examine_model_function = "keras.<examine>";  // (model, guessed_shapes)
inline constexpr const char* defer_call_function = "keras.<defer>";       // (function, *args, **kwargs)

// All of `keras.*`, by way of the tables below.
void add_keras(Library& library);

void add_keras_layers(Library& library);
void add_keras_functions(Library& library);
void add_keras_ops(Library& library);
void add_keras_backend(Library& library);
void add_keras_random(Library& library);
void add_keras_optimizers(Library& library);
void add_keras_training(Library& library);
void add_keras_metrics(Library& library);

}  // namespace whygrad::dsl
