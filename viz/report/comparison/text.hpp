#pragma once

#include "viz/report/comparison/changes.hpp"

namespace whygrad::report {

// Both runs' source lines, with carets.
void write_both_lines(Terminal& out, const compare::Comparison& comparison, const Change& change);
// The verdict, in one line.
void write_summary(Terminal& out, const compare::Comparison& comparison, const Options& options);

}  // namespace whygrad::report
