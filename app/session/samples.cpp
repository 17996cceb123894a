#include "app/session/samples.hpp"

#include <map>

#include "importers/json/document.hpp"

namespace whygrad {
std::map<std::string_view, std::string_view> sample_files();  // made by cmake/embed.cmake
}

namespace whygrad::session {
namespace {

std::string description_of(std::string_view name, std::string_view text) {
  if (!name.ends_with(".json")) {
    const std::string_view first_line = text.substr(0, text.find('\n'));
    return first_line.starts_with("# ") ? std::string(first_line.substr(2)) : "";
  }
  const json::Value document = json::parse(text);
  const json::Value* description = document.find("description");
  return description != nullptr ? description->string
                                : "An architecture as Keras's `model.to_json()` writes it.";
}

}  // namespace

std::vector<Sample> samples() {
  std::vector<Sample> all;
  for (const auto& [name, text] : sample_files())
    all.push_back({std::string(name), description_of(name, text), text});
  return all;
}

std::optional<Sample> find_sample(std::string_view name) {
  for (const Sample& sample : samples()) {
    if (sample.name == name || sample.name.substr(0, sample.name.rfind('.')) == name) return sample;
  }
  return std::nullopt;
}

}  // namespace whygrad::session
