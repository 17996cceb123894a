#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>

#include "engine/tensor/error.hpp"

namespace whygrad::dsl {

// `throw error("TypeError", "`{}` is not callable", name)`
template <typename... Parts>
tensor::Error error(const char* type, fmt::format_string<Parts...> message, Parts&&... parts) {
  return {type, fmt::format(message, std::forward<Parts>(parts)...)};
}

// "did you mean `x`?", or `otherwise`.
std::string suggestion(std::string_view word, std::vector<std::string> candidates,
                       std::string otherwise = {});

// For what Python or TensorFlow has and the DSL lacks. A model cannot catch it and run on to a wrong answer.
tensor::Refusal unsupported(const std::string& what);
// The same in other words. A report adds the `whygrad run` command to the `hint`: "did you mean `axis`?".
tensor::Refusal engine_limit(std::string type, const std::string& message, const std::string& hint = {});

// Ops raise TensorFlow's exception for arguments that do not fit. This gives it NumPy's class instead.
template <typename Work>
auto raising(const char* type, const Work& work) {
  try {
    return work();
  } catch (tensor::Error& fault) {
    if (fault.type == "InvalidArgumentError") fault.type = type;
    throw;
  }
}

// For wherever None may have turned up in place of a tensor. If it has, the error says so, and gets help on
// it.
tensor::Error blaming_none(bool is_none, tensor::Error raised);

// Long values are cut short in messages.
std::string clipped(std::string text);

}  // namespace whygrad::dsl
