#pragma once

#include <string>

#include "engine/analysis/diagnosis.hpp"

namespace whygrad::report {

// What was checked, in one line: `steps 0-11 op by op, 12-399 watched; 4 of 4 sources measured; ranks 0-1 of
// 2`.
std::string coverage_text(const analysis::Examination& examination);

// With counts in place of the steps: `12 steps op by op, 388 watched; 4 of 4 sources measured`.
std::string brief_coverage_text(const analysis::Examination& examination);

// Takes the place of the gap of a trace that ends early, where its job is known to go on.
analysis::CoverageGap running_job_gap();

// A few words on a gap, for the summary.
std::string_view gap_summary(const analysis::CoverageGap& gap);

}  // namespace whygrad::report
