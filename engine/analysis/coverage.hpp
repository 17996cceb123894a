#pragma once

#include "engine/analysis/diagnosis.hpp"

namespace whygrad::analysis {

// What one process's trace covers, given the rest of its diagnosis. It counts as the only rank at hand.
Coverage measure_coverage(const trace::Trace& trace, const Diagnosis& diagnosis);

// Replaces what a coverage says of its run's other processes.
void set_ranks(Coverage& coverage, std::vector<int> present, trace::Ranges missing, std::string_view of_what);

}  // namespace whygrad::analysis
