#pragma once

#include <string>

#include "engine/trace/input_error.hpp"

namespace whygrad::keras {

inline trace::InputError damaged_archive(const std::string& how) {
  return trace::InputError("this `.keras` file is damaged: " + how, {}, "copy it or save it again");
}

}  // namespace whygrad::keras
