#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/trace/stats.hpp"
#include "importers/dsl/program.hpp"
#include "importers/json/document.hpp"

// What `model.to_json()` writes, in Keras 2 and 3. docs/keras.md describes what becomes of it.
namespace whygrad::keras {

// A program that builds the model and differentiates it once. Its places are the layers' names in `text`.
// `input_shapes` has one shape for each of the first inputs, with or without the batch. Throws InputError.
dsl::Program lower_model(const json::Value& document, std::string_view text, const std::string& name,
                         const std::vector<trace::Shape>& input_shapes = {});

}  // namespace whygrad::keras
