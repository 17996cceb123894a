#pragma once

#include <string>

#include "engine/analysis/diagnosis.hpp"
#include "viz/report/html/data/budget.hpp"

namespace whygrad::report {

// For a report of one input. Several share it.
inline constexpr Budget::Limits report_limits{.work = 12'000'000, .bytes = 24'000'000};

// All that the script shows of one input, as a packed Pool.
std::string input_data(const analysis::Examination& examination, Budget::Limits limits);

}  // namespace whygrad::report
