#include "engine/trace/ranges.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace whygrad::trace {

Ranges joined(std::vector<Range> ranges) {
  std::sort(ranges.begin(), ranges.end());
  Ranges apart;
  for (const Range& range : ranges) {
    if (apart.empty() || range.first - 1 > apart.back().last) {
      apart.push_back(range);
    } else {
      apart.back().last = std::max(apart.back().last, range.last);
    }
  }
  return apart;
}

Ranges complement(const Ranges& ranges, std::int64_t count) {
  Ranges others;
  std::int64_t next = 0;
  for (const Range& range : ranges) {
    if (range.first >= count) break;
    if (range.first > next) others.push_back({next, range.first - 1});
    next = std::min(range.last, count - 1) + 1;
  }
  if (next < count) others.push_back({next, count - 1});
  return others;
}

std::int64_t count_in(const Ranges& ranges) {
  std::int64_t count = 0;
  for (const Range& range : ranges) count += range.last - range.first + 1;
  return count;
}

std::string ranges_text(const Ranges& ranges) {
  constexpr std::size_t most_shown = 6;
  const auto text_of = [](const Range& range) {
    return range.first == range.last ? std::to_string(range.first)
                                     : fmt::format("{}-{}", range.first, range.last);
  };
  const std::size_t leading = ranges.size() > most_shown ? most_shown - 2 : ranges.size();
  std::string text;
  for (std::size_t at = 0; at < leading; ++at) text += (at > 0 ? ", " : "") + text_of(ranges[at]);
  if (leading == ranges.size()) return text;
  return fmt::format("{}, ..., {} ({} in all)", text, text_of(ranges.back()), count_in(ranges));
}

}  // namespace whygrad::trace
