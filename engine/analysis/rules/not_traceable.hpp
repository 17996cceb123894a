#pragma once

#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::rules {

// The crash is TensorFlow's refusal of something that a graph cannot hold.
bool is_refused_by_a_graph(const Failure& failure);

// One note for each frozen value in use that none of these findings blames.
std::vector<Finding> note_harmless_frozen_values(const AnalysisContext& context,
                                                 const std::vector<Finding>& findings);

}  // namespace whygrad::analysis::rules
