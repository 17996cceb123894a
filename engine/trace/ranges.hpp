#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

// Sets of steps or of ranks, which may be too large to list one by one.
namespace whygrad::trace {

struct Range {
  std::int64_t first = 0;
  std::int64_t last = 0;  // inclusive

  auto operator<=>(const Range&) const = default;
};

// Ascending, with a number between any two.
using Ranges = std::vector<Range>;

// Sorts ranges, and joins those that touch or overlap.
Ranges joined(std::vector<Range> ranges);

template <typename Numbers>
Ranges ranges_of(const Numbers& numbers) {
  std::vector<Range> singles;
  singles.reserve(numbers.size());
  for (const std::int64_t number : numbers) singles.push_back({number, number});
  return joined(std::move(singles));
}

// The numbers from 0 to below `count` that are in none of the ranges.
Ranges complement(const Ranges& ranges, std::int64_t count);

std::int64_t count_in(const Ranges& ranges);

// `0-3, 6`. Of very many ranges, the first few, the last, and how many numbers there are.
std::string ranges_text(const Ranges& ranges);

}  // namespace whygrad::trace
