#pragma once

#include <optional>
#include <vector>

#include "engine/analysis/cures/editing.hpp"
#include "engine/analysis/dialects/cut_code.hpp"

namespace whygrad::analysis::cures {

// Makes `tf.numpy_function(f, [x], dtype)` into `f(x)`, or into the body of a lambda. Gives the reads of the
// parameters, which are now tensors, or nothing if `f` cannot be changed.
std::optional<std::vector<Place>> call_directly(ChangeSet& changes, const CutCode& code, Place call);

}  // namespace whygrad::analysis::cures
