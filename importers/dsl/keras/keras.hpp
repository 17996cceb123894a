#pragma once

#include "importers/dsl/runtime/table.hpp"

namespace whygrad::dsl {

// For the importer of Keras JSON. No model's text can spell these members of `keras`.
inline constexpr const char* examine_model_function = "keras.<examine>";  // (model, guessed_shapes, losses)
inline constexpr const char* defer_call_function = "keras.<defer>";       // (function, *args, **kwargs)

// All of `keras.*`, by way of the tables below.
void add_keras(const Table& library);

void add_keras_ops(const Table& library);
void add_keras_backend(const Table& library);
void add_keras_random(const Table& library);

namespace keras {
void add_keras_layers(const Table& library);
void add_keras_models(const Table& library);
void add_keras_functions(const Table& library);
void add_keras_serialization(const Table& library);
void add_keras_training(const Table& library);
void add_model_examination(const Table& library);
}  // namespace keras

}  // namespace whygrad::dsl
