#pragma once

#include "engine/analysis/proof/proof.hpp"

namespace whygrad::proof {

// What a finding's sources get after the edit, in one process. The objection has no cause yet.
Recovery measure_sources(const Pairing& pairing, const Finding& finding, bool is_its_process);

// The parameters that had a gradient, still exist, and get none in any query. By their earlier names.
std::vector<std::string> starved_by_the_edit(const Pairing& pairing);

}  // namespace whygrad::proof
