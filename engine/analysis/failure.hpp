#pragma once

#include "engine/analysis/study/study.hpp"

namespace whygrad::analysis {

// The program crashed because of this finding, as by multiplying by `None`.
bool explains_failure(const Study& study, const Failure& failure, const Finding& finding);

}  // namespace whygrad::analysis
