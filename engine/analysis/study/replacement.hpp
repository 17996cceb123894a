#pragma once

#include <optional>
#include <vector>

#include "engine/analysis/flow/trace_index.hpp"

namespace whygrad::analysis {

// A tensor computed from a variable took over that variable's name.
struct Replacement {
  ValueId variable = ValueId::none;  // none for a PyTorch tensor that never was a leaf
  ValueId tensor = ValueId::none;
  FrameId frame = FrameId::none;
};

// The first of the tensors among `lineage` that took the name of a variable among them.
std::optional<Replacement> find_rebinding(const TraceIndex& index, const std::vector<ValueId>& lineage);

// The variable whose place a tensor has, by name or by position among a query's sources.
std::optional<Replacement> find_replaced_variable(const TraceIndex& index, QueryId query, ValueId tensor);

}  // namespace whygrad::analysis
