#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "engine/tensor/random_bits.hpp"

namespace whygrad::tensor {

// How eager TensorFlow turns its global seed and an op's own into a stream. A copy is cheap and replays the
// same draws. Until a global seed is set, draws are those of one fixed seed.
class Seeds {
 public:
  // A step of a graph. Its random ops take their seeds from the graph's count, and each continues a stream of
  // its own from call to call.
  struct GraphStep {
    std::uint64_t id = 0;
    std::int64_t next_op_seed = 0;
    int draws = 0;
  };

  Seeds();
  explicit Seeds(std::int64_t global_seed);  // tf.random.set_seed

  // The stream for one call of `kernel` that uses up to `blocks` of it. Calls with the same kernel and op
  // seed continue one stream.
  Philox reserve(const std::string& kernel, std::optional<std::int64_t> op_seed, std::uint64_t blocks);

  // The seed that the next op without its own would get.
  std::int64_t next_op_seed();

  std::optional<GraphStep> graph_step;  // the one that is running

 private:
  struct Sequence;

  std::int64_t global_seed_;
  bool is_set_ = true;
  std::shared_ptr<Sequence> op_seeds_;
  std::size_t op_seeds_used_ = 0;
  std::map<std::pair<std::string, std::int64_t>, std::uint64_t> blocks_used_;
};

}  // namespace whygrad::tensor
