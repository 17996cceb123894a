#pragma once

#include <set>

#include "viz/graph/fold/outline.hpp"

namespace whygrad::graph {

// The groups below `root` that are open until the user says otherwise: those around the first finding and
// the target, then as many more, from the outside in, as keep the picture near 60 boxes.
std::set<GroupId> open_at_first(const Outline& outline, const Member& root);

// A tape is open whenever the group around it is.
bool opens_with_parent(const Group& group);

}  // namespace whygrad::graph
