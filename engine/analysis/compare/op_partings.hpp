#pragma once

#include "engine/analysis/compare/pairing.hpp"

namespace whygrad::compare {

struct OpPartings {
  std::vector<OpParting> first;  // as Comparison::ops
  Ranges steps;                  // those that both runs recorded op by op
};

// Looks only at what the queries' targets are computed from, so an op that serves for logging is no change.
OpPartings op_partings(const Pairing& pairing);

// One framework, run in one way, names its ops alike.
bool have_comparable_ops(const Pairing& pairing);

}  // namespace whygrad::compare
