#pragma once

#include <string>
#include <vector>

#include "engine/trace/trace.hpp"

namespace whygrad::analysis {

// The gradient at the output of one layer or time step.
struct Stage {
  std::string name;  // the same in every training step
  trace::ValueId value = trace::ValueId::none;
  trace::Stats gradient;
};

// The stages that a query's gradient passed, from the input to the target: layers where the model has
// them, otherwise the values that the user's code named.
std::vector<Stage> depth_profile(const trace::Trace& trace, trace::QueryId query);

}  // namespace whygrad::analysis
