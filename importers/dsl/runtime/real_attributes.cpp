#include "importers/dsl/runtime/real_attributes.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace whygrad::dsl {
namespace {

struct RealClass {
  std::string_view path;
  std::string_view base;        // the row that it adds to
  std::string_view attributes;  // each between two spaces
};

// tests/importers/dsl/real_attributes.py writes the rows.
constexpr RealClass real_classes[] = {
#include "importers/dsl/runtime/real_attributes.inc"
};

bool row_has(std::string_view path, std::string_view attribute) {
  const auto* row = std::find_if(std::begin(real_classes), std::end(real_classes),
                                 [&](const RealClass& real) { return real.path == path; });
  if (row == std::end(real_classes)) return false;
  return row->attributes.find(" " + std::string(attribute) + " ") != std::string_view::npos ||
         row_has(row->base, attribute);
}

}  // namespace

Presence real_presence(const Library::Entry* type, std::string_view attribute) {
  static const auto paths = [] {
    std::unordered_map<const Library::Entry*, std::string_view> by_entry;
    for (const RealClass& real : real_classes)
      by_entry.emplace(standard_library().find(real.path), real.path);
    by_entry.erase(nullptr);
    return by_entry;
  }();
  const auto found = paths.find(type);
  if (found == paths.end()) return Presence::unknown;
  return row_has(found->second, attribute) ? Presence::possible : Presence::absent;
}

bool is_python_builtin(std::string_view name) { return row_has("builtins", name); }

}  // namespace whygrad::dsl
