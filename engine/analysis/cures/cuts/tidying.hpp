#pragma once

#include <vector>

#include "engine/analysis/cures/editing.hpp"

// What a cut leaves behind once it is gone.
namespace whygrad::analysis::cures {

// A statement, and the `if` around it if that holds nothing else.
void remove_with_its_guard(ChangeSet& changes, const edits::Source& source, const Stmt* statement);

// The later statements that tell the result to require a gradient, which it now does by itself.
void remove_requests_for_a_gradient(ChangeSet& changes, Place value);

// Of the assignments of these values, which have become tensors: `x = x` goes, a mere second name gives way
// to the first, and `x_np` becomes `x`.
void tidy(ChangeSet& changes, const trace::Trace& trace, std::vector<Place> values);

}  // namespace whygrad::analysis::cures
