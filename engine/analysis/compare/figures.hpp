#pragma once

#include <string>

#include "engine/analysis/compare/comparison.hpp"

// Two runs' numbers, held against each other and put into words.
namespace whygrad::compare {

// Sums differ by this share when their terms come in another order.
inline constexpr double float_tolerance = 1e-4;
// And a figure of three digits by this one when it is rounded the other way.
inline constexpr double rounded_tolerance = 1.1e-2;

// They are apart by more than that share of the larger, or of `scale` if that is larger still.
bool are_apart(double first, double second, double tolerance, double scale = 0);

// `0.5 in OLD and 0.25 in NEW`, with as many digits as it takes to see the difference.
std::string both_numbers(double before, double after);

}  // namespace whygrad::compare
