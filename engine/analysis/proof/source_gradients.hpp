#pragma once

#include "engine/analysis/proof/proof.hpp"

namespace whygrad::proof {

struct SourceGradients {
  Recovery recovery;          // its objection has no cause yet
  bool were_usable = false;   // all were finite and not zero before the edit too
  bool were_missing = false;  // each was None, zero, or only a part of what it is now
};

// What a finding's sources get after the edit, in one process.
SourceGradients measure_sources(const Pairing& pairing, const Finding& finding, bool is_its_process);

// The parameters that were trained, still exist, and get no usable gradient in any query. By their earlier
// names.
std::vector<std::string> starved_by_the_edit(const Pairing& pairing);

}  // namespace whygrad::proof
