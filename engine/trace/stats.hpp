#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

namespace whygrad::trace {

using Shape = std::vector<std::int64_t>;  // -1 for an unknown extent

// What is kept of a tensor's contents. `min`, `max`, `mean` and `norm` (L2) cover the finite elements.
struct Stats {
  std::int64_t size = -1;  // negative: not measured
  std::int64_t zeros = 0;
  std::uint32_t nans = 0;
  std::uint32_t infinities = 0;
  double min = 0;
  double max = 0;
  double mean = 0;
  double norm = 0;
  bool estimated = false;  // `zeros`, `min`, `max` and `mean` come from a sample; the rest is exact

  bool measured() const { return size >= 0; }
  bool non_finite() const { return nans > 0 || infinities > 0; }
  // Only its norm was seen, so a count of 1 stands for at least one, and the other figures say nothing.
  bool only_known_non_finite() const { return estimated && non_finite(); }
  bool all_zero() const { return size > 0 && zeros == size; }
  double rms() const { return size > 0 ? norm / std::sqrt(static_cast<double>(size)) : 0; }

  bool operator==(const Stats&) const = default;
};

// Engine runs keep the elements of a source's gradient up to this size.
inline constexpr std::int64_t max_kept_elements = 1000;

}  // namespace whygrad::trace
