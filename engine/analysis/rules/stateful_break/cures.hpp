#pragma once

#include <vector>

#include "engine/analysis/cures/editing.hpp"
#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::cures {

// variables.cpp
// For `tf.Variable(t)` and `nn.Parameter(t)`.
std::vector<Fix> use_initial_value(const CureSite& site, const CutSite& cut);
// For `v.assign(t)` and the like.
std::vector<Fix> use_written_value(const CureSite& site, const CutSite& cut);

// metrics.cpp. For the call of a Keras metric, whose result is read from its variables.
std::vector<Fix> bypass_metric(Place call);

// containers.cpp. For a dataset or a queue.
std::vector<Fix> use_python_container(const CureSite& site);

}  // namespace whygrad::analysis::cures
