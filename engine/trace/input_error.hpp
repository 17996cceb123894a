#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "engine/trace/location.hpp"

namespace whygrad::trace {

struct NotebookCell;

// An input that could not be read at all, so there is no Trace. What fails while running is a Failure.
struct InputError : std::runtime_error {
  explicit InputError(const std::string& message, Span where = {}, std::string advice = {})
      : std::runtime_error(message), span(where), help(std::move(advice)) {}

  Span span;
  std::string help;
  std::string suggestion;                    // the whole code as it was probably meant, to be copied
  std::shared_ptr<const NotebookCell> cell;  // in a notebook, the one that `span` lies in
  // Readers leave these two to whoever opened the file.
  std::string file;
  std::string source_line;
};

}  // namespace whygrad::trace
