#include "engine/tensor/seeds.hpp"

#include <vector>

namespace whygrad::tensor {
namespace {

constexpr std::int64_t largest_seed = 2147483647;
constexpr std::int64_t default_global_seed = 87654321;

std::int64_t wrapped_seed(std::int64_t seed) { return (seed % largest_seed + largest_seed) % largest_seed; }

}  // namespace

// Remembers what it drew, so that copies of Seeds can share it.
struct Seeds::Sequence {
  std::unique_ptr<BitSource> bits;
  std::vector<std::int64_t> drawn;
};

Seeds::Seeds() : Seeds(default_global_seed) { is_set_ = false; }

Seeds::Seeds(std::int64_t global_seed) : global_seed_(global_seed), op_seeds_(std::make_shared<Sequence>()) {}

std::int64_t Seeds::next_op_seed() {
  Sequence& sequence = *op_seeds_;
  if (!sequence.bits) {
    const auto bits = static_cast<std::uint64_t>(global_seed_);
    sequence.bits = python_bits(global_seed_ < 0 ? 0 - bits : bits);
  }
  if (op_seeds_used_ == sequence.drawn.size()) {
    sequence.drawn.push_back(python_randint(*sequence.bits, 0, largest_seed));
  }
  return sequence.drawn[op_seeds_used_++];
}

Philox Seeds::reserve(const std::string& kernel, std::optional<std::int64_t> op_seed, std::uint64_t blocks) {
  std::string owner = kernel;
  if (graph_step) {
    owner += " " + std::to_string(graph_step->id) + " " + std::to_string(graph_step->draws++);
    if (!op_seed && is_set_) op_seed = graph_step->next_op_seed++;
  }
  const std::int64_t first = wrapped_seed(global_seed_);
  std::int64_t second = wrapped_seed(op_seed ? *op_seed : next_op_seed());
  if (first == 0 && second == 0) second = largest_seed;
  Philox stream(first, second);
  if (op_seed) {
    std::uint64_t& used = blocks_used_[{owner, second}];
    stream.skip(used);
    used += blocks;
  }
  return stream;
}

}  // namespace whygrad::tensor
