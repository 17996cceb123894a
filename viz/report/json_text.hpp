#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

namespace whygrad::report {

using Json = nlohmann::ordered_json;

// Indented, but with each list of numbers and each location on one line. Stray bytes become U+FFFD.
std::string json_text(const Json& document);

}  // namespace whygrad::report
