#pragma once

#include "importers/dsl/runtime/table.hpp"

// A program writes no file. What it saves stays in memory under its path, where `load_weights` finds it.
namespace whygrad::dsl::keras {

// Throws unless Keras saves a model, or only its weights, under such a name.
void require_suffix(const Value& path, bool weights_only);

void add_saving(const Table& library);

}  // namespace whygrad::dsl::keras
