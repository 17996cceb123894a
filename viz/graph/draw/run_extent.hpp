#pragma once

#include <set>
#include <string>

#include "engine/analysis/diagnosis.hpp"
#include "viz/graph/scene.hpp"

namespace whygrad::graph {

// What any step of a run may have to show. Colours and the room on cards follow from this, and not from the
// step in sight, so that a colour keeps its meaning and nothing moves as the user goes through the steps.
struct RunExtent {
  explicit RunExtent(const analysis::Examination& examination);

  SizeScale scale;
  bool has_several_steps = false;
  bool has_non_finite_value = false;
  std::set<std::string> partial_sources;
};

}  // namespace whygrad::graph
