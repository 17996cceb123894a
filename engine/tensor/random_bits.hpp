#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

// The bit generators behind TensorFlow's, NumPy's and Python's random numbers. With the same seed they give
// the same stream as the originals, so a model that draws its weights can be compared with a real run.
namespace whygrad::tensor {

// Philox-4x32-10, the counter-based generator of TensorFlow.
class Philox {
 public:
  Philox(std::uint64_t key, std::uint64_t counter_high, std::uint64_t counter_low = 0)
      : key_(key), counter_high_(counter_high), counter_low_(counter_low) {}

  // The stream of the `tf.random.stateless_*` functions for a pair of seeds.
  static Philox stateless(std::uint64_t first_seed, std::uint64_t second_seed);

  std::uint32_t next();
  // The same words as `next` would give, several times faster.
  void fill(std::span<std::uint32_t> words);
  // Passes over whole blocks of four words, and what is left of the current one.
  void skip(std::uint64_t blocks);

 private:
  void fill_block();

  std::uint64_t key_;
  std::uint64_t counter_high_;
  std::uint64_t counter_low_;
  std::array<std::uint32_t, 4> block_{};
  std::size_t used_ = 4;
};

class BitSource {
 public:
  virtual ~BitSource() = default;
  virtual std::uint32_t next32() = 0;
  virtual std::uint64_t next64() = 0;
  virtual double next_double() = 0;  // in [0, 1)
};

std::unique_ptr<BitSource> numpy_legacy_bits(std::uint32_t seed);   // np.random.seed
std::unique_ptr<BitSource> numpy_default_bits(std::uint64_t seed);  // np.random.default_rng
std::unique_ptr<BitSource> python_bits(std::uint64_t seed);         // random.seed

// Python's `random.randint`: both ends are included, and lie less than 2^63 apart.
std::int64_t python_randint(BitSource& bits, std::int64_t low, std::int64_t high);

}  // namespace whygrad::tensor
