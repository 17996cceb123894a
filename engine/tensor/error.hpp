#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace whygrad::tensor {

// What TensorFlow would raise. `type` is the exception's class: `InvalidArgumentError`, `ValueError`...
struct Error : std::runtime_error {
  Error(std::string class_name, const std::string& message, std::string advice = {})
      : std::runtime_error(message), type(std::move(class_name)), help(std::move(advice)) {}

  std::string type;
  std::string help;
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
