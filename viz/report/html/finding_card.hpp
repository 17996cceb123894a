#pragma once

#include <string>

#include "engine/analysis/diagnosis.hpp"

namespace whygrad::report {

// All that is said of one of Diagnosis::findings, as an <article> that needs no script. What the text report
// leaves out as "... N more" opens here.
std::string finding_card(const analysis::Examination& examination, std::size_t index);

}  // namespace whygrad::report
