#pragma once

#include "engine/analysis/compare/line_readings.hpp"

namespace whygrad::compare {

// Another seed makes a sparse gradient come and go at other steps, and can change a small model's tenfold. So
// a gradient has changed
// - in kind, if one run ends in a kind that the other does not, and that is no passing phase: it holds from
//   the start, or a finding names the source, or it has lasted `least_streak` steps and more than twice as
//   long as any gap that either run recovered from;
// - in size, if its largest norms differ by `size_factor`, or by the square of that if the runs start from
//   other weights or data.
inline constexpr std::int64_t least_streak = 3;
inline constexpr double size_factor = 10;

// Changes of kind come first.
std::vector<SourceChange> source_changes(const LineReadings& readings);

}  // namespace whygrad::compare
