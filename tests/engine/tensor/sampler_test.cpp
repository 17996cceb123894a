#include "engine/tensor/sampler.hpp"

#include <functional>

#include <doctest/doctest.h>

namespace whygrad::tensor {
namespace {

void check_moments(const std::function<double(Sampler&)>& draw, double mean, double variance) {
  constexpr int count = 20000;
  Sampler sampler = Sampler::modern(1);
  double total = 0;
  double squares = 0;
  for (int i = 0; i < count; ++i) {
    const double deviation = draw(sampler) - mean;
    total += deviation;
    squares += deviation * deviation;
  }
  const double bias = total / count;
  CHECK(bias * bias < 16 * variance / count);  // four standard errors
  CHECK(squares / count / variance == doctest::Approx(1).epsilon(0.05));
}

TEST_CASE("draws that differ from NumPy's bits still follow their distribution") {
  check_moments([](Sampler& sampler) { return sampler.gamma(0.4); }, 0.4, 0.4);
  check_moments([](Sampler& sampler) { return sampler.gamma(7); }, 7, 7);
  check_moments([](Sampler& sampler) { return sampler.beta(2, 6); }, 0.25, 1.0 / 48);
  check_moments([](Sampler& sampler) { return sampler.binomial(10, 0.8); }, 8, 1.6);
  check_moments([](Sampler& sampler) { return sampler.binomial(1000, 0.3); }, 300, 210);
  check_moments([](Sampler& sampler) { return sampler.poisson(500); }, 500, 500);
}

TEST_CASE("Philox gives the same words in bulk as one by one, also where its counter carries") {
  Philox single(7, 1, UINT64_MAX - 20);
  Philox bulk = single;
  for (const std::size_t count : {3, 0, 202, 64, 1}) {
    std::vector<std::uint32_t> words(count);
    bulk.fill(words);
    for (const std::uint32_t word : words) CHECK(word == single.next());
  }
}

TEST_CASE("Python's seeded integers are reproduced") {
  const auto bits = python_bits(42);
  CHECK(python_randint(*bits, 1, 100) == 82);
  CHECK(python_randint(*bits, 1, 100) == 15);
  CHECK(python_randint(*bits, 1, 100) == 4);
}

}  // namespace
}  // namespace whygrad::tensor
