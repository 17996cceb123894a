#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "engine/tensor/random_bits.hpp"

namespace whygrad::tensor {

// Draws from distributions by NumPy's own methods. Uniform, normal and integer draws, permutations and
// choices equal NumPy's for the same seed. The others follow the same distribution.
class Sampler {
 public:
  static Sampler legacy(std::uint32_t seed);  // np.random.seed, np.random.RandomState
  static Sampler modern(std::uint64_t seed);  // np.random.default_rng

  double uniform();
  double normal();
  double exponential();
  double laplace();
  double gamma(double shape);
  double beta(double a, double b);
  std::int64_t binomial(std::int64_t trials, double chance);
  std::int64_t poisson(double rate);
  std::int64_t integer(std::int64_t low, std::int64_t high);  // both ends included

  std::vector<std::int64_t> permutation(std::int64_t size);
  // Positions among `size` items. Empty `chances` mean equal ones. Without `replace`, at least `count` items
  // must be possible.
  std::vector<std::int64_t> choose(std::int64_t size, std::int64_t count, bool replace,
                                   std::vector<double> chances);

 private:
  Sampler(std::unique_ptr<BitSource> bits, bool legacy) : bits_(std::move(bits)), legacy_(legacy) {}

  double polar_normal();
  double ziggurat_normal();
  std::uint64_t masked_up_to(std::uint64_t largest);
  std::uint64_t scaled_up_to(std::uint32_t largest);
  std::vector<std::int64_t> choose_by_chance(std::int64_t count, const std::vector<double>& chances);
  std::vector<std::int64_t> choose_distinct(std::int64_t size, std::int64_t count);

  std::unique_ptr<BitSource> bits_;
  bool legacy_;
  std::optional<double> spare_normal_;
};

}  // namespace whygrad::tensor
