#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace whygrad::tensor {

// What provoked an error, as far as a finding may explain it. `trace::FailureFault` describes each.
enum class Provocation : std::uint8_t {
  other,
  query,
  none_value,
  non_finite,
  invalid_values,
  not_a_variable,
  value_in_graph,
  variable_in_graph,
  escaped_graph,
  engine_limit
};

// What TensorFlow would raise. `type` is the exception's class: `InvalidArgumentError`, `ValueError`...
struct Error : std::runtime_error {
  Error(std::string class_name, const std::string& message, std::string advice = {})
      : std::runtime_error(message), type(std::move(class_name)), help(std::move(advice)) {}

  // `throw value_error("...").provoked_by(Provocation::none_value)`
  Error provoked_by(Provocation cause) const {
    Error stated = *this;
    stated.provocation = cause;
    return stated;
  }

  std::string type;
  std::string help;
  Provocation provocation = Provocation::other;
};

// The run is past one of its limits or was cancelled. A model must not be able to catch this.
struct Refusal : Error {
  using Error::Error;
};

inline Error invalid_argument(const std::string& message, std::string help = {}) {
  return {"InvalidArgumentError", message, std::move(help)};
}

inline Error value_error(const std::string& message, std::string help = {}) {
  return {"ValueError", message, std::move(help)};
}

inline Error type_error(const std::string& message, std::string help = {}) {
  return {"TypeError", message, std::move(help)};
}

}  // namespace whygrad::tensor
