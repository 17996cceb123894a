#include "engine/tensor/summary.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>

#include "engine/tensor/cpu.hpp"

namespace whygrad::tensor {
namespace {

// Squares of float64 can overflow or underflow, so they are summed relative to the largest element.
// Element i counts `times(i)` times.
template <typename T, typename Times>
Summary summarize_carefully(const T* elements, std::int64_t size, Times times) {
  Summary summary{.min = HUGE_VAL, .max = -HUGE_VAL};
  std::int64_t finite = 0;
  for (std::int64_t i = 0; i < size; ++i) {
    const auto x = static_cast<double>(elements[i]);
    summary.zeros += times(i) * (x == 0);
    summary.nans += times(i) * std::isnan(x);
    summary.infinities += times(i) * std::isinf(x);
    if (!std::isfinite(x) || times(i) == 0) continue;
    finite += times(i);
    summary.min = std::min(summary.min, x);
    summary.max = std::max(summary.max, x);
  }
  if (finite == 0) summary.min = summary.max = 0;
  const double scale = std::max(-summary.min, summary.max);
  if (scale == 0) return summary;
  double sum = 0;
  double squares = 0;
  for (std::int64_t i = 0; i < size; ++i) {
    const double x = static_cast<double>(elements[i]) / scale;
    if (!std::isfinite(x) || times(i) == 0) continue;
    sum += static_cast<double>(times(i)) * x;
    squares += static_cast<double>(times(i)) * x * x;
  }
  summary.mean = sum / static_cast<double>(finite) * scale;
  summary.norm = std::min(std::sqrt(squares) * scale, std::numeric_limits<double>::max());
  return summary;
}

constexpr int lanes = 8;
constexpr int wide_lanes = lanes / 2;
using FloatLanes = float __attribute__((vector_size(lanes * sizeof(float))));
using DoubleLanes = double __attribute__((vector_size(wide_lanes * sizeof(double))));
using CountLanes = std::int32_t __attribute__((vector_size(lanes * sizeof(std::int32_t))));

// One pass, which is right if the norm comes out finite. A vector of floats widens to two of doubles.
WHYGRAD_VECTORIZED Summary summarize_finite(const float* elements, std::int64_t size) {
  FloatLanes low = FloatLanes{} + elements[0];
  FloatLanes high = low;
  CountLanes zeros{};
  DoubleLanes sums[2]{};
  DoubleLanes squares[2]{};
  std::int64_t done = 0;
  while (done + lanes <= size) {
    FloatLanes x;
    std::memcpy(&x, elements + done, sizeof x);
    low = x < low ? x : low;
    high = x > high ? x : high;
    zeros -= x == 0;
#pragma GCC unroll 2
    for (int half = 0; half < 2; ++half, done += wide_lanes) {
      const DoubleLanes wide = {elements[done], elements[done + 1], elements[done + 2], elements[done + 3]};
      sums[half] += wide;
      squares[half] += wide * wide;
    }
  }
  Summary summary{.min = elements[0], .max = elements[0]};
  const auto add = [&summary](double min, double max, std::int64_t zero_count, double sum, double square) {
    summary.min = std::min(summary.min, min);
    summary.max = std::max(summary.max, max);
    summary.zeros += zero_count;
    summary.mean += sum;
    summary.norm += square;
  };
  for (int lane = 0; lane < lanes; ++lane) {
    const int half = lane / wide_lanes;
    add(low[lane], high[lane], zeros[lane], sums[half][lane % wide_lanes], squares[half][lane % wide_lanes]);
  }
  for (; done < size; ++done) {
    const double x = elements[done];
    add(x, x, x == 0, x, x * x);
  }
  summary.mean /= static_cast<double>(size);
  summary.norm = std::sqrt(summary.norm);
  return summary;
}

// With one tally, a run of equal codes would wait for each increment in turn.
std::array<std::int64_t, 256> count_codes(const Bool* codes, std::int64_t size) {
  constexpr int ways = 4;
  std::int64_t tallies[ways][256]{};
  const Bool* const end = codes + size;
  for (; end - codes >= ways; codes += ways) {
#pragma GCC unroll 4
    for (int way = 0; way < ways; ++way) ++tallies[way][codes[way]];
  }
  std::array<std::int64_t, 256> counts{};
  for (; codes != end; ++codes) ++counts[*codes];
  for (const auto& tally : tallies)
    std::transform(counts.begin(), counts.end(), tally, counts.begin(), std::plus());
  return counts;
}

}  // namespace

Summary summarize(const Array& x) {
  if (x.size() == 0 || x.dtype() == DType::string) return {};
  if (const Array::Coded* coded = x.coded()) {
    const std::array<std::int64_t, 256> counts = count_codes(coded->codes.data<Bool>(), x.size());
    return summarize_carefully(coded->palette.to_doubles().data(), std::ssize(counts),
                               [&](std::int64_t code) { return counts[code]; });
  }
  if (is_floating(x.dtype()) && x.dtype() != DType::float64) {
    const Summary summary = summarize_finite(x.data<float>(), x.size());
    if (std::isfinite(summary.norm)) return summary;
  }
  return visit_arithmetic(x.dtype(), [&]<typename T>(T) {
    return summarize_carefully(x.data<T>(), x.size(), [](std::int64_t) { return 1; });
  });
}

}  // namespace whygrad::tensor
