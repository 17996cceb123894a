#pragma once

#include <optional>
#include <vector>

#include "engine/analysis/flow/backward_pass.hpp"

namespace whygrad::analysis {

enum class Direction : std::uint8_t { shrinks, grows };

// A gradient that changes steadily, layer after layer or step after step, on its way back.
struct Trend {
  Direction direction = Direction::shrinks;
  std::vector<ValueId> path;  // to the target, in forward order
  std::size_t deep_end = 0;   // the stretch of the path over which it changes
  std::size_t near_end = 0;
  Stats deep_gradient;  // these two are without the loss scale
  Stats near_gradient;
  int stages = 0;
  double factor_per_stage = 1;
  NodeId culprit = NodeId::none;  // the repeated op that contributes most, on the line that does
  bool through_weights = false;   // each stage multiplies by a matrix or a kernel
  bool saturating = false;        // each stage has a sigmoid or a tanh
  bool is_network = false;        // each stage has weights and an activation
  bool settles = false;           // a fixed-point iteration: the last stages agree, and only a guess is lost
};

// A quick test that most healthy queries fail.
bool could_have_a_trend(const Query& query);

// Follows the bulk of the gradient, so a residual connection counts for what it carries.
std::optional<Trend> find_trend(const TraceIndex& index, const Query& query, const BackwardPass& pass,
                                Direction direction);

}  // namespace whygrad::analysis
