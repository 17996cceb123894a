#pragma once

#include <vector>

#include "engine/tensor/array.hpp"

namespace whygrad::dsl {

class Table;

// The weights of a `.keras` archive, for the Program that builds its model.
struct SavedModel {
  // For each call of `load_weights_function`, in the order of `layer.weights`.
  std::vector<std::vector<tensor::Array>> layers;
};

// (layer, index, *inner_layers). Assigns `layers[index]` to the weights that the inner layers do not own.
// No model's text can spell it.
inline constexpr const char* load_weights_function = "keras.<load>";

void add_saved_weights(const Table& library);

}  // namespace whygrad::dsl
