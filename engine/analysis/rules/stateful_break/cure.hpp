#pragma once

#include <vector>

#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::rules {

// variables.cpp
// For `tf.Variable(t)` and `nn.Parameter(t)`.
std::vector<Fix> use_initial_value(const CutSite& cut, const CureSite& site);
// For `v.assign(t)` and the like.
std::vector<Fix> use_written_value(const CutSite& cut, const CureSite& site);

// containers.cpp. For a dataset or a queue.
std::vector<Fix> use_python_container(const CureSite& site);

}  // namespace whygrad::analysis::rules
