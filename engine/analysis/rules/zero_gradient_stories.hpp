#pragma once

#include "engine/analysis/findings.hpp"
#include "engine/analysis/flow/extinction.hpp"

namespace whygrad::analysis::rules {

// The other factor of a product, if it is all zero.
ValueId zero_operand(const TraceIndex& index, const Extinction& extinction);

// Why a gradient dies at this op, and the usual cure.
Wording describe_extinction(const TraceIndex& index, const Extinction& extinction);

// For a bias whose gradient cancels only when it is summed.
Wording describe_idle_bias(const Extinction& extinction);

}  // namespace whygrad::analysis::rules
