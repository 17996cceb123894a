#pragma once

#include <string_view>

#include "importers/trace/field.hpp"

namespace whygrad::trace_file {

// Parses one line of JSON after another, in the same memory.
class LineParser {
 public:
  // Absent if the line is not JSON. It is valid until the next call.
  Field parse(std::string_view line, std::string_view name);

 private:
  simdjson::dom::parser parser_;
};

}  // namespace whygrad::trace_file
