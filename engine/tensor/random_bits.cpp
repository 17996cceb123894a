#include "engine/tensor/random_bits.hpp"

#include <algorithm>
#include <bit>
#include <random>
#include <vector>

#include "engine/tensor/cpu.hpp"

namespace whygrad::tensor {
namespace {

std::uint32_t low_word(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
std::uint32_t high_word(std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32); }
std::uint64_t join_words(std::uint32_t high, std::uint32_t low) { return std::uint64_t{high} << 32 | low; }

std::vector<std::uint32_t> seed_words(std::uint64_t seed) {
  if (high_word(seed) == 0) return {low_word(seed)};
  return {low_word(seed), high_word(seed)};
}

// The Mersenne Twister's seeding from an array of words, which Python uses, as a standard seed sequence.
struct ArraySeed {
  using result_type = std::uint32_t;
  std::vector<std::uint32_t> key;

  template <class Iterator>
  void generate(Iterator first, Iterator /*last*/) const {
    constexpr std::uint32_t size = 624;
    std::array<std::uint32_t, size> state{19650218U};
    const auto folded = [&](std::uint32_t i) { return state[i] ^ (state[i] >> 30); };
    for (std::uint32_t i = 1; i < size; ++i) state[i] = 1812433253U * folded(i - 1) + i;

    std::uint32_t at = 1;
    const auto advance = [&] {
      if (++at < size) return;
      state[0] = state[size - 1];
      at = 1;
    };
    for (std::uint32_t step = 0; step < size; ++step, advance()) {
      const std::uint32_t word = step % key.size();
      state[at] = (state[at] ^ (folded(at - 1) * 1664525U)) + key[word] + word;
    }
    for (std::uint32_t step = 1; step < size; ++step, advance()) {
      state[at] = (state[at] ^ (folded(at - 1) * 1566083941U)) - at;
    }
    state[0] = 0x80000000U;
    std::copy(state.begin(), state.end(), first);
  }
};

class TwisterBits final : public BitSource {
 public:
  explicit TwisterBits(std::uint32_t seed) : engine_(seed) {}
  explicit TwisterBits(ArraySeed seed) : engine_(seed) {}

  std::uint32_t next32() override { return low_word(engine_()); }
  std::uint64_t next64() override {
    const std::uint32_t high = next32();
    return join_words(high, next32());
  }
  double next_double() override {
    const double high = next32() >> 5;
    const double low = next32() >> 6;
    return (high * 0x1p26 + low) * 0x1p-53;
  }

 private:
  std::mt19937 engine_;
};

// A multiplicative hash whose multiplier changes with every word, as in NumPy's SeedSequence.
struct RollingHash {
  std::uint32_t multiplier;
  std::uint32_t step;

  std::uint32_t operator()(std::uint32_t value) {
    value ^= multiplier;
    multiplier *= step;
    value *= multiplier;
    return value ^ (value >> 16);
  }
};

std::array<std::uint64_t, 4> spread_seed(std::uint64_t seed) {
  std::vector<std::uint32_t> pool = seed_words(seed);
  pool.resize(4);
  RollingHash hash{0x43b0d7e5U, 0x931e8875U};
  for (std::uint32_t& word : pool) word = hash(word);
  for (std::size_t from = 0; from < pool.size(); ++from) {
    for (std::size_t to = 0; to < pool.size(); ++to) {
      if (from == to) continue;
      const std::uint32_t mixed = 0xca01f9ddU * pool[to] - 0x4973f715U * hash(pool[from]);
      pool[to] = mixed ^ (mixed >> 16);
    }
  }
  RollingHash output{0x8b51f9ddU, 0x58f38dedU};
  std::array<std::uint64_t, 4> state{};
  for (std::size_t i = 0; i < state.size(); ++i) {
    const std::uint32_t low = output(pool[2 * i % 4]);
    state[i] = join_words(output(pool[(2 * i + 1) % 4]), low);
  }
  return state;
}

class Pcg64Bits final : public BitSource {
 public:
  explicit Pcg64Bits(std::uint64_t seed) {
    const auto words = spread_seed(seed);
    increment_ = wide(words[2], words[3]) << 1 | 1U;
    state_ = increment_ + wide(words[0], words[1]);
    advance();
  }

  std::uint64_t next64() override {
    advance();
    const auto high = static_cast<std::uint64_t>(state_ >> 64);
    return std::rotr(high ^ static_cast<std::uint64_t>(state_), static_cast<int>(high >> 58));
  }
  std::uint32_t next32() override {
    has_spare_ = !has_spare_;
    if (!has_spare_) return high_word(spare_);
    spare_ = next64();
    return low_word(spare_);
  }
  double next_double() override { return static_cast<double>(next64() >> 11) * 0x1p-53; }

 private:
  using Wide = __uint128_t;
  static Wide wide(std::uint64_t high, std::uint64_t low) { return Wide{high} << 64 | low; }
  void advance() { state_ = state_ * wide(2549297995355413924ULL, 4865540595714422341ULL) + increment_; }

  Wide state_ = 0;
  Wide increment_ = 0;
  std::uint64_t spare_ = 0;
  bool has_spare_ = false;
};

// Each word is the low half of a 64-bit number, so that vector code need not repack the products.
[[gnu::always_inline]] inline void philox_block(std::uint64_t key, std::uint64_t counter_high,
                                                std::uint64_t counter_low, std::uint32_t* words) {
  constexpr std::uint64_t low_half = 0xffffffffU;
  std::uint64_t a = counter_low;
  std::uint64_t b = counter_low >> 32;
  std::uint64_t c = counter_high;
  std::uint64_t d = counter_high >> 32;
#pragma GCC unroll 10
  for (std::uint32_t round = 0; round < 10; ++round) {
    const std::uint64_t first = 0xD2511F53U * (a & low_half);
    const std::uint64_t second = 0xCD9E8D57U * (c & low_half);
    a = (second >> 32) ^ b ^ (low_word(key) + round * 0x9E3779B9U);
    b = second;
    c = (first >> 32) ^ d ^ (high_word(key) + round * 0xBB67AE85U);
    d = first;
  }
  words[0] = low_word(a);
  words[1] = low_word(b);
  words[2] = low_word(c);
  words[3] = low_word(d);
}

WHYGRAD_VECTORIZED void philox_blocks(std::uint64_t key, std::uint64_t counter_high,
                                      std::uint64_t counter_low, std::size_t count, std::uint32_t* words) {
  for (std::size_t block = 0; block < count; ++block) {
    const std::uint64_t low = counter_low + block;
    philox_block(key, counter_high + (low < counter_low), low, words + 4 * block);
  }
}

}  // namespace

Philox Philox::stateless(std::uint64_t first_seed, std::uint64_t second_seed) {
  Philox scrambler(0x02461e293ec8f720ULL, second_seed, first_seed);
  scrambler.fill_block();
  const auto& words = scrambler.block_;
  return {join_words(words[1], words[0]), join_words(words[3], words[2])};
}

std::uint32_t Philox::next() {
  if (used_ == block_.size()) fill_block();
  return block_[used_++];
}

void Philox::skip(std::uint64_t blocks) {
  counter_low_ += blocks;
  if (counter_low_ < blocks) ++counter_high_;
  used_ = block_.size();
}

void Philox::fill(std::span<std::uint32_t> words) {
  while (used_ < block_.size() && !words.empty()) {
    words.front() = next();
    words = words.subspan(1);
  }
  const std::size_t blocks = words.size() / block_.size();
  if (blocks > 0) {
    philox_blocks(key_, counter_high_, counter_low_, blocks, words.data());
    skip(blocks);
  }
  for (std::uint32_t& word : words.subspan(blocks * block_.size())) word = next();
}

void Philox::fill_block() {
  philox_block(key_, counter_high_, counter_low_, block_.data());
  skip(1);
  used_ = 0;
}

std::unique_ptr<BitSource> numpy_legacy_bits(std::uint32_t seed) {
  return std::make_unique<TwisterBits>(seed);
}

std::unique_ptr<BitSource> numpy_default_bits(std::uint64_t seed) {
  return std::make_unique<Pcg64Bits>(seed);
}

std::unique_ptr<BitSource> python_bits(std::uint64_t seed) {
  return std::make_unique<TwisterBits>(ArraySeed{seed_words(seed)});
}

std::int64_t python_randint(BitSource& bits, std::int64_t low, std::int64_t high) {
  const auto count = static_cast<std::uint64_t>(high - low) + 1;
  const int width = static_cast<int>(std::bit_width(count));
  while (true) {
    std::uint64_t drawn = bits.next32();
    drawn = width <= 32 ? drawn >> (32 - width) : join_words(bits.next32() >> (64 - width), low_word(drawn));
    if (drawn < count) return low + static_cast<std::int64_t>(drawn);
  }
}

}  // namespace whygrad::tensor
