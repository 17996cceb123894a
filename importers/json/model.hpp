#pragma once

#include <string>
#include <string_view>

#include "importers/dsl/program.hpp"
#include "importers/json/document.hpp"

// The declarative model format. docs/json-models.md describes it, and docs/model.schema.json is its schema.
namespace whygrad::json {

inline constexpr std::string_view model_format = "whygrad-model";
inline constexpr int model_version = 1;

// The program's places lie in `text`, from which the document was parsed. Throws InputError.
dsl::Program lower_model(const Value& document, std::string_view text, const std::string& name);

}  // namespace whygrad::json
