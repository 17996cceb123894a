#pragma once

#include <string>

#include "engine/tensor/error.hpp"

namespace whygrad::testing {

// `Class: message` of the engine error that `action` throws, or `nothing`.
template <typename Action>
std::string thrown_by(Action action) {
  try {
    action();
  } catch (const tensor::Error& error) {
    return error.type + ": " + error.what();
  }
  return "nothing";
}

}  // namespace whygrad::testing
