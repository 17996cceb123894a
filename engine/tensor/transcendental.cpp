#include "engine/tensor/transcendental.hpp"

#include <bit>
#include <cmath>
#include <initializer_list>
#include <numbers>

#include "engine/tensor/cpu.hpp"

namespace whygrad::tensor {
namespace {

// exp(x) = 2^exponent * (1 + excess)
struct SplitExp {
  std::int32_t exponent;
  float excess;
};

[[gnu::always_inline]] inline SplitExp split_exp(float x) {
  // Adding this leaves the nearest integer in the low bits.
  constexpr float rounder = 0x1.8p23F;
  // The first part of ln 2 is short enough for its multiples to be exact.
  constexpr float ln2_high = 0x1.62p-1F;
  constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
  const float shifted = x * std::numbers::log2e_v<float> + rounder;
  const float whole = shifted - rounder;
  const float r = (x - whole * ln2_high) - whole * ln2_low;
  const float tail = 1.F / 24 + r * (1.F / 120 + r * (1.F / 720 + r * (1.F / 5040)));
  return {__builtin_bit_cast(std::int32_t, shifted) - std::bit_cast<std::int32_t>(rounder),
          r + r * r * (0.5F + r * (1.F / 6 + r * tail))};
}

[[gnu::always_inline]] inline float power_of_two(std::int32_t exponent) {
  return __builtin_bit_cast(float, static_cast<std::uint32_t>(exponent + 127) << 23U);
}

[[gnu::always_inline]] inline float exp_float(float x) {
  const float not_too_low = x < -104 ? -104 : x;
  const SplitExp split = split_exp(not_too_low > 89 ? 89 : not_too_low);
  // In two steps, since the whole power of two may not be a float.
  const std::int32_t half = split.exponent >> 1;
  return (1 + split.excess) * power_of_two(half) * power_of_two(split.exponent - half);
}

}  // namespace

WHYGRAD_VECTORIZED void exp_floats(const float* x, float* result, std::int64_t size) {
  for (std::int64_t i = 0; i < size; ++i) result[i] = exp_float(x[i]);
}

WHYGRAD_VECTORIZED void tanh_floats(const float* x, float* result, std::int64_t size) {
  // From here on TensorFlow gives exactly 1, and so a gradient of exactly 0.
  constexpr float saturated = 7.9988F;
  for (std::int64_t i = 0; i < size; ++i) {
    const float magnitude = std::fabs(x[i]);
    const SplitExp split = split_exp(magnitude > saturated ? 40 : 2 * magnitude);
    const float scale = power_of_two(split.exponent);
    const float expm1 = scale * split.excess + (scale - 1);
    result[i] = std::copysign(expm1 / (expm1 + 2), x[i]);
  }
}

WHYGRAD_VECTORIZED void sigmoid_floats(const float* x, float* result, std::int64_t size) {
  for (std::int64_t i = 0; i < size; ++i) result[i] = 1 / (1 + exp_float(-x[i]));
}

double polygamma(int order, double x) {
  constexpr double series_start = 20;
  constexpr double lowest_argument = -1e4;
  if (order < 0 || !(x > lowest_argument) || (x <= 0 && x == std::floor(x))) return NAN;
  // Steps up by the recurrence to where the asymptotic series is accurate.
  const double factorial = std::tgamma(order + 1);
  double sum = 0;
  while (x < series_start) sum += factorial / std::pow(x++, order + 1);
  sum += order == 0 ? -std::log(x) : std::tgamma(order) / std::pow(x, order);
  sum += factorial / (2 * std::pow(x, order + 1));
  int degree = 0;
  for (const double bernoulli : {1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66}) {
    degree += 2;
    sum += bernoulli * std::tgamma(degree + order) / std::tgamma(degree + 1) / std::pow(x, degree + order);
  }
  return order % 2 == 0 ? -sum : sum;
}

}  // namespace whygrad::tensor
