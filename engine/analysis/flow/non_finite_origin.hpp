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
  ValueId source = ValueId::none;      // the first that it reaches
};

// The ways by which non-finite gradients came to some sources of one query.
class NonFiniteSpread {
 public:
  NonFiniteSpread(const TraceIndex& index, const BackwardPass& pass, const std::vector<ValueId>& sources);

  const std::vector<Origin>& origins() const { return origins_; }
  // The values that some of them spoil.
  IdSet<ValueId> spoilt_by(const std::vector<Origin>& origins) const;

 private:
  std::vector<Origin> origins_;
  SparseMap<ValueId, std::vector<ValueId>> passed_back_to_;
};

}  // namespace whygrad::analysis
