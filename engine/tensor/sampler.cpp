#include "engine/tensor/sampler.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <unordered_set>
#include <utility>

namespace whygrad::tensor {
namespace {

double bell(double x) { return std::exp(-0.5 * x * x); }

// The normal density cut into 256 layers of equal area (Marsaglia and Tsang).
struct Ziggurat {
  static constexpr double tail_start = 3.6541528853610088;
  static constexpr double resolution = 0x1p52;

  std::array<double, 256> inside{};  // below this, a draw lies under the curve for sure
  std::array<double, 256> width{};
  std::array<double, 256> height{};

  Ziggurat() {
    const double tail = std::sqrt(std::numbers::pi / 2) * std::erfc(tail_start / std::numbers::sqrt2);
    const double area = tail_start * bell(tail_start) + tail;
    const double base = area / bell(tail_start);
    inside[0] = tail_start / base * resolution;
    width[0] = base / resolution;
    height[0] = 1;
    double edge = tail_start;
    for (int layer = 255; layer > 0; --layer) {
      width[layer] = edge / resolution;
      height[layer] = bell(edge);
      const double next = layer == 1 ? 0 : std::sqrt(-2 * std::log(area / edge + bell(edge)));
      inside[layer] = next / edge * resolution;
      edge = next;
    }
  }
};

}  // namespace

Sampler Sampler::legacy(std::uint32_t seed) { return {numpy_legacy_bits(seed), true}; }
Sampler Sampler::modern(std::uint64_t seed) { return {numpy_default_bits(seed), false}; }

double Sampler::uniform() { return bits_->next_double(); }
double Sampler::normal() { return legacy_ ? polar_normal() : ziggurat_normal(); }
double Sampler::exponential() { return -std::log(1 - uniform()); }

double Sampler::laplace() {
  double u = uniform();
  while (u == 0) u = uniform();
  return u >= 0.5 ? -std::log(2 - 2 * u) : std::log(2 * u);
}

double Sampler::polar_normal() {
  if (spare_normal_) return *std::exchange(spare_normal_, std::nullopt);
  while (true) {
    const double x = 2 * uniform() - 1;
    const double y = 2 * uniform() - 1;
    const double radius_squared = x * x + y * y;
    if (radius_squared >= 1 || radius_squared == 0) continue;
    const double scale = std::sqrt(-2 * std::log(radius_squared) / radius_squared);
    spare_normal_ = scale * x;
    return scale * y;
  }
}

double Sampler::ziggurat_normal() {
  static const Ziggurat table;
  while (true) {
    const std::uint64_t word = bits_->next64();
    const std::size_t layer = word & 0xff;
    const std::uint64_t position = (word >> 9) & ((std::uint64_t{1} << 52) - 1);
    const double x = static_cast<double>(position) * table.width[layer] * ((word & 0x100) != 0 ? -1 : 1);
    if (static_cast<double>(position) < table.inside[layer]) return x;
    while (layer == 0) {
      const double beyond = exponential() / Ziggurat::tail_start;
      if (2 * exponential() <= beyond * beyond) continue;
      return (Ziggurat::tail_start + beyond) * ((position & 0x100) != 0 ? -1 : 1);
    }
    if ((table.height[layer - 1] - table.height[layer]) * uniform() + table.height[layer] < bell(x)) return x;
  }
}

// Marsaglia and Tsang's method, which needs a shape of at least one.
double Sampler::gamma(double shape) {
  if (!std::isfinite(shape) || shape <= 0) return shape;
  if (shape == 1) return exponential();
  const double boost = shape < 1 ? std::pow(1 - uniform(), 1 / shape) : 1;
  const double centre = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  while (true) {
    const double x = normal();
    const double root = 1 + x / std::sqrt(9 * centre);
    if (root <= 0) continue;
    const double v = root * root * root;
    if (std::log(uniform()) < 0.5 * x * x + centre * (1 - v + std::log(v))) return centre * v * boost;
  }
}

double Sampler::beta(double a, double b) {
  const double x = gamma(a);
  const double total = x + gamma(b);
  if (total > 0) return x / total;
  return uniform() * (a + b) < a ? 1 : 0;  // tiny shapes put all the weight at the two ends
}

// Large counts are halved at the median of the trials' uniform draws, which is beta-distributed.
std::int64_t Sampler::binomial(std::int64_t trials, double chance) {
  std::int64_t successes = 0;
  while (trials > 32) {
    const std::int64_t lower = trials / 2 + 1;
    const double median = beta(static_cast<double>(lower), static_cast<double>(trials + 1 - lower));
    const bool lower_succeed = median < chance;
    successes += lower_succeed ? lower : 0;
    trials = lower_succeed ? trials - lower : lower - 1;
    chance = lower_succeed ? (chance - median) / (1 - median) : chance / median;
  }
  for (; trials > 0; --trials) successes += (chance <= 0.5 ? uniform() > 1 - chance : uniform() <= chance);
  return successes;
}

// Large rates jump ahead by many arrivals at once, whose total waiting time is gamma-distributed.
std::int64_t Sampler::poisson(double rate) {
  std::int64_t arrivals = 0;
  while (rate >= 30) {
    const auto jump = static_cast<std::int64_t>(rate * 7 / 8);
    const double waited = gamma(static_cast<double>(jump));
    if (waited >= rate) return arrivals + binomial(jump - 1, rate / waited);
    arrivals += jump;
    rate -= waited;
  }
  const double threshold = std::exp(-rate);
  double product = uniform();
  for (; product > threshold; ++arrivals) product *= uniform();
  return arrivals;
}

std::uint64_t Sampler::masked_up_to(std::uint64_t largest) {
  if (largest == 0) return 0;
  const std::uint64_t mask = ~std::uint64_t{0} >> std::countl_zero(largest);
  while (true) {
    const std::uint64_t drawn = (largest >> 32 == 0 ? bits_->next32() : bits_->next64()) & mask;
    if (drawn <= largest) return drawn;
  }
}

// Lemire's method.
std::uint64_t Sampler::scaled_up_to(std::uint32_t largest) {
  if (largest == 0) return 0;
  const std::uint64_t count = std::uint64_t{largest} + 1;
  const std::uint64_t biased = (std::numeric_limits<std::uint32_t>::max() - largest) % count;
  while (true) {
    const std::uint64_t scaled = bits_->next32() * count;
    if ((scaled & 0xffffffffU) >= biased) return scaled >> 32;
  }
}

std::int64_t Sampler::integer(std::int64_t low, std::int64_t high) {
  const std::uint64_t span = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  const std::uint64_t drawn =
      legacy_ || span >> 32 != 0 ? masked_up_to(span) : scaled_up_to(static_cast<std::uint32_t>(span));
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(low) + drawn);
}

std::vector<std::int64_t> Sampler::permutation(std::int64_t size) {
  std::vector<std::int64_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t i = size - 1; i > 0; --i) std::swap(order[i], order[masked_up_to(i)]);
  return order;
}

std::vector<std::int64_t> Sampler::choose_by_chance(std::int64_t count, const std::vector<double>& chances) {
  std::vector<double> running(chances.size());
  std::partial_sum(chances.begin(), chances.end(), running.begin());
  std::vector<std::int64_t> chosen(count);
  for (std::int64_t& position : chosen) {
    position =
        std::upper_bound(running.begin(), running.end() - 1, uniform() * running.back()) - running.begin();
  }
  return chosen;
}

// Floyd's method, then a shuffle.
std::vector<std::int64_t> Sampler::choose_distinct(std::int64_t size, std::int64_t count) {
  std::vector<std::int64_t> chosen;
  if (legacy_) {
    chosen = permutation(size);
    chosen.resize(count);
    return chosen;
  }
  std::unordered_set<std::int64_t> taken;
  for (std::int64_t last = size - count; last < size; ++last) {
    const std::int64_t drawn = integer(0, last);
    chosen.push_back(taken.contains(drawn) ? last : drawn);
    taken.insert(chosen.back());
  }
  for (std::int64_t i = count - 1; i > 0; --i) std::swap(chosen[i], chosen[integer(0, i)]);
  return chosen;
}

std::vector<std::int64_t> Sampler::choose(std::int64_t size, std::int64_t count, bool replace,
                                          std::vector<double> chances) {
  if (chances.empty() && !replace) return choose_distinct(size, count);
  if (!chances.empty() && replace) return choose_by_chance(count, chances);
  std::vector<std::int64_t> chosen;
  while (std::ssize(chosen) < count) {
    if (replace) {
      chosen.push_back(integer(0, size - 1));
      continue;
    }
    for (const std::int64_t position : choose_by_chance(count - std::ssize(chosen), chances)) {
      if (std::exchange(chances[position], 0) > 0) chosen.push_back(position);
    }
  }
  return chosen;
}

}  // namespace whygrad::tensor
