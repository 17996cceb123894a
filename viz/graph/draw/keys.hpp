#pragma once

#include <string>
#include <vector>

#include "viz/graph/fold/diagram.hpp"

namespace whygrad::graph {

// Each card's Item::key. Keys are made of names and of the groups around, never of ids, lines or values,
// which differ between steps and after an edit.
std::vector<std::string> card_keys(const Outline& outline, const Diagram& diagram);

}  // namespace whygrad::graph
