#pragma once

#include <stdexcept>
#include <string>

#include "engine/trace/location.hpp"

namespace whygrad::trace {

// An input that could not be read at all, so there is no Trace. What fails while running is a Failure.
struct InputError : std::runtime_error {
  explicit InputError(const std::string& message, Span where = {}, std::string advice = {})
      : std::runtime_error(message), span(where), help(std::move(advice)) {}

  Span span;
  std::string help;
  // Readers leave these two to whoever opened the file.
  std::string file;
  std::string source_line;
};

}  // namespace whygrad::trace
