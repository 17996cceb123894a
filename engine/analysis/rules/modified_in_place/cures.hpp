#pragma once

#include <vector>

#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::cures {

// A tensor that `saver` needs for its gradient, and the op that wrote into it or into a view of it.
struct Overwrite {
  NodeId node = NodeId::none;
  ValueId tensor = ValueId::none;
  NodeId saver = NodeId::none;
};

// out_of_place.cpp
std::vector<Fix> write_elsewhere(const CureSite& site, const AnalysisContext& context,
                                 const Overwrite& overwrite);

// early_step.cpp: the tensor is a weight, and the op an update.
std::vector<Fix> reorder_step(const CureSite& site, const AnalysisContext& context, QueryId query,
                              const Overwrite& overwrite);

}  // namespace whygrad::analysis::cures
