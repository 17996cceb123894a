#pragma once

#include <string_view>

#include "engine/analysis/cures/editing.hpp"

// Signs that a part of the model is held fixed on purpose, so that no cure may train it.
namespace whygrad::analysis::cures {

// One of its words is such as `target`, `teacher` or `frozen`.
bool names_a_fixed_part(std::string_view code);
// The same without `next`: `next_q` is a target beside `q`, but `next_state` alone is what a cell computes.
bool is_surely_fixed(std::string_view name);
// Only such parts lose their gradient, so the cut may be meant.
bool starves_only_fixed_parts(const Finding& finding);

// The file calls this method on something with this last name, as in `self.teacher.eval()`.
bool is_called_on(const edits::Source& source, std::string_view network, std::string_view method);
inline bool is_only_evaluated(const edits::Source& source, std::string_view network) {
  return is_called_on(source, network, "eval") && !is_called_on(source, network, "train");
}

}  // namespace whygrad::analysis::cures
