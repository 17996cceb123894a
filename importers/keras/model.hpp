#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/trace/stats.hpp"
#include "importers/dsl/program.hpp"
#include "importers/keras/writer.hpp"

// What `model.to_json()` writes, in Keras 2 and 3. docs/keras.md describes what becomes of it.
namespace whygrad::keras {

// The statements that build a model, to which more can be added.
struct ModelBuilding {
  Writer writer;
  std::map<const json::Value*, std::string> variables;  // the name that holds each layer and model
  const json::Value* model = nullptr;
  bool guessed_shapes = false;

  // Ends with one gradient query. `losses` is what `compiled_losses` gives.
  dsl::Program examined(Expr* losses, std::string_view text, const std::string& name) &&;
};

// Throws InputError.
ModelBuilding write_building(const json::Value& document, const std::vector<trace::Shape>& input_shapes);

// A program that builds the model and differentiates it once. Its places are the layers' names in `text`.
// `input_shapes` has one shape for each of the first inputs, with or without the batch. Throws InputError.
dsl::Program lower_model(const json::Value& document, std::string_view text, const std::string& name,
                         const std::vector<trace::Shape>& input_shapes = {});

}  // namespace whygrad::keras
