#pragma once

#include <vector>

#include "importers/json/document.hpp"
#include "importers/keras/archive/weights_file.hpp"

namespace whygrad::keras {

// What the file holds for one layer of the configuration.
struct LayerWeights {
  const json::Value* layer = nullptr;
  std::vector<tensor::Array> arrays;      // in the order of `layer.weights`
  std::vector<const json::Value*> inner;  // the layers within it that have an entry of their own
};

// Finds each layer's arrays where Keras's `saving_lib` puts them. Inner layers come first. Throws InputError.
std::vector<LayerWeights> weights_by_layer(const json::Value& model, const SavedArrays& arrays);

}  // namespace whygrad::keras
