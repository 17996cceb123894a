#pragma once

#include <vector>

#include "engine/analysis/cures/formulas/written_ops.hpp"

namespace whygrad::analysis::cures {

// Where the user asked for one of a library's losses. A formula that is written out has none of these.
struct WrittenLoss {
  // What chooses the loss: a function's call, a class's construction, or a string or a function that is
  // passed on. `compile` may be given several.
  std::vector<Place> choices;
  Place call;  // none if a library makes it, as `fit` does
  Place prediction;
  Place labels;
};

WrittenLoss loss_at(const CureSite& site, NodeId node);

// The last name of the function or the class, or the text of the string.
std::string loss_name(Place choice);

// Puts the loss for another kind of input in its place. No edits if there is none, or its settings do not
// fit.
Rewrite with_sibling_loss(const WrittenLoss& loss, Place choice, LossChange change);

// For a softmax cross-entropy that is given one score for each example.
std::vector<Fix> binary_loss_fixes(const CureSite& site, const TraceIndex& index, NodeId node);

}  // namespace whygrad::analysis::cures
