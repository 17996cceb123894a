#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/edits/edit.hpp"

namespace whygrad::analysis {

// What a fix does beside ending its finding. This decides what its proof must show.
enum class FixEffect : std::uint8_t {
  restores_path,    // the forward pass computes what it did, so the first loss must stay
  changes_updates,  // so does this one, but it changes what the steps do with a gradient
  changes_values,   // the model or the loss computes something else
};

// A change to the user's code that ends a finding. docs/fixes.md says what "proved" means.
struct Fix {
  std::string title;  // "remove `.detach()`"
  FixEffect effect = FixEffect::restores_path;
  std::string change;              // what is computed differently; empty if it only restores a path
  std::vector<edits::Edit> edits;  // of the text that ran, in order of place
  std::vector<edits::Hunk> hunks;  // the same, as lines to show
  bool proved = false;
  // "`w`: None before, norm 0.31 after; first loss unchanged". Or why it is not proved, if it was to be
  // tried.
  std::string evidence;
  bool applied = false;              // it was written to the user's files
  bool copies_private_text = false;  // an edit repeats a string or comment that a recorded trace leaves out
};

}  // namespace whygrad::analysis
