#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "importers/json/document.hpp"

namespace whygrad::json {

// What the grammar wanted where the parser gave up.
enum class Awaited : std::uint8_t { value, key, colon, comma, end_of_text };

struct Mishap {
  Awaited awaited = Awaited::value;
  std::string_view rest;  // from the token that it could not take
  bool after_comma = false;
  const Value* container = nullptr;  // the innermost one that is open
  std::string_view parser_message;
};

struct Explanation {
  std::string message;
  std::string help;
  bool blames_comma = false;  // rather than the token after it
};

// Names the slip that a person made: a comment, a trailing comma, Python's spelling.
Explanation explain(const Mishap& mishap);

}  // namespace whygrad::json
