#include "engine/analysis/compare/figures.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/trace/text.hpp"

namespace whygrad::compare {

bool are_apart(double first, double second, double tolerance, double scale) {
  return std::abs(first - second) > tolerance * std::max({std::abs(first), std::abs(second), scale});
}

std::string both_numbers(double before, double after) {
  constexpr int most_digits = 8;
  Both<std::string> texts{trace::number_text(before), trace::number_text(after)};
  for (int digits = 4; texts.before == texts.after && digits <= most_digits; ++digits)
    texts = {fmt::format("{:.{}g}", before, digits), fmt::format("{:.{}g}", after, digits)};
  return fmt::format("{} in OLD and {} in NEW", texts.before, texts.after);
}

}  // namespace whygrad::compare
