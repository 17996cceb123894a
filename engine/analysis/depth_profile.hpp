#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/views/timeline.hpp"

namespace whygrad::analysis {

// A layer, a time step, a source that belongs to no layer, or a value that the user's code named.
struct Stage {
  std::string name;  // the same in every training step
  std::string path;  // of a module or a source; else empty
  bool is_source = false;
  trace::NodeId node = trace::NodeId::none;  // these two are in the graph that stands for the step
  trace::ValueId value = trace::ValueId::none;
  std::optional<Reading> weights;   // the norm of its sources' gradient, if it has sources
  std::optional<Reading> arriving;  // of the gradient at its output, if one came in a step recorded in full
};

struct DepthProfile {
  std::int64_t step = 0;
  trace::QueryId pass = trace::QueryId::none;  // none if the step was not kept
  std::vector<Stage> stages;                   // from the input to the target, and then the unused sources
};

// Of one step of the timeline's line. `pass` chooses among several of that step; any other stands for the
// first. The stages are layers where the model has them, otherwise sources and named values.
DepthProfile depth_profile(const trace::Trace& trace, const Timeline& timeline, std::int64_t step,
                           trace::QueryId pass = trace::QueryId::none);

}  // namespace whygrad::analysis
