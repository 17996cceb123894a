#pragma once

#include "engine/analysis/compare/pairing.hpp"

namespace whygrad::compare {

// Of all processes together, since a finding that several share stands with only one of them.
std::vector<FindingChange> finding_changes(const Comparison& comparison, const std::vector<Pairing>& pairings,
                                           Severity fail_on);

}  // namespace whygrad::compare
