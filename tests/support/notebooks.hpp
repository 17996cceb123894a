#pragma once

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

namespace whygrad::testing {

inline nlohmann::json notebook_of(const std::vector<std::string>& code_cells) {
  nlohmann::json notebook = {{"nbformat", 4}, {"nbformat_minor", 5}, {"metadata", nlohmann::json::object()}};
  for (const std::string& source : code_cells)
    notebook["cells"].push_back(
        {{"cell_type", "code"}, {"source", source}, {"outputs", nlohmann::json::array()}});
  return notebook;
}

}  // namespace whygrad::testing
