#include "importers/dsl/keras/keras.hpp"

namespace whygrad::dsl {

void add_keras(const Table& library) {
  for (const auto add : {keras::add_keras_layers, keras::add_keras_models, keras::add_keras_functions,
                         keras::add_keras_serialization, keras::add_model_examination})
    add(library);
  for (const auto add : {add_keras_ops, add_keras_backend, add_keras_random}) add(library);
  keras::add_keras_training(library);
}

}  // namespace whygrad::dsl
