#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The models under samples/, which are compiled into the program.
namespace whygrad::session {

struct Sample {
  std::string name;         // the file's: `numpy_loss.py`
  std::string description;  // its first comment line, or a JSON model's `description`
  std::string_view text;
};

// By name, so a repaired twin (`numpy_loss_fixed.py`) follows its broken model.
std::vector<Sample> samples();

// The extension may be left out.
std::optional<Sample> find_sample(std::string_view name);

}  // namespace whygrad::session
