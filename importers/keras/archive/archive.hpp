#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/trace/stats.hpp"
#include "importers/dsl/program.hpp"

// What `model.save("model.keras")` writes. docs/files.md describes what becomes of it.
namespace whygrad::keras {

// By its first bytes: a zip archive that begins as Keras's do, or any that has their extension.
bool is_archive(std::string_view bytes, std::string_view name);

// A program that builds the model, gives it the saved weights and differentiates it once. Its places are the
// layers' names in `config.json`. Throws InputError, with its source line.
dsl::Program lower_archive(std::string_view bytes, const std::string& name,
                           const std::vector<trace::Shape>& input_shapes, const trace::Limits& limits);

}  // namespace whygrad::keras
