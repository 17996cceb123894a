#pragma once

#include <string_view>

#include "importers/dsl/runtime/library.hpp"

// What the real classes have, whether or not the Library does. It tells a program's mistake, which is an
// AttributeError, from the engine's limit.
namespace whygrad::dsl {

enum class Presence : std::uint8_t {
  absent,
  possible,  // objects of the class have it, or some do
  unknown,   // the class is not described
};

Presence real_presence(const Library::Entry* type, std::string_view attribute);

bool is_python_builtin(std::string_view name);

}  // namespace whygrad::dsl
