#pragma once

#include <string_view>

#include "engine/trace/trace.hpp"

namespace whygrad::analysis {

// How each framework's programs make and update a variable, as patterns of a Rewrite. One that a framework
// has no use for is empty.
struct VariableCode {
  std::string_view add;  // the variable and the amount, as in the next three
  std::string_view subtract;
  std::string_view multiply;
  std::string_view assign;
  std::string_view unrecorded;      // the header of the block that an update must stand in
  std::string_view clear_gradient;  // of a variable, which would else add up from step to step
  std::string_view snapshot;        // a variable's present value, which no update changes
};

const VariableCode& variable_code(const trace::Trace& trace);

}  // namespace whygrad::analysis
