#pragma once

#include <vector>

#include "engine/analysis/flow/backward_pass.hpp"

namespace whygrad::analysis {

// Where a NaN or an infinity that reaches a source is born.
struct Origin {
  enum class Kind : std::uint8_t {
    backward,   // the op's values are finite, and its slope is not
    forward,    // the op made a non-finite value from finite ones
    planted,    // the program supplied it, in `data`; the op is where it began to do harm
    inherited,  // from an earlier gradient
  };

  Kind kind = Kind::backward;
  NodeId node = NodeId::none;
  ValueId data = ValueId::none;
  const BackwardStep* step = nullptr;  // the step that first sent a non-finite gradient
  ValueId input = ValueId::none;       // and where to
};

std::vector<Origin> find_origins(const TraceIndex& index, const BackwardPass& pass, ValueId source);

}  // namespace whygrad::analysis
