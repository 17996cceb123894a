#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "engine/analysis/flow/trace_index.hpp"

namespace whygrad::analysis {

// What one backward step sent to one value.
struct Contribution {
  const BackwardStep* step = nullptr;
  const Stats* stats = nullptr;
};

// A query's backward steps, looked up by node and by value.
class BackwardPass {
 public:
  BackwardPass(const TraceIndex& index, const Query& query);

  const BackwardStep* step(NodeId node) const { return step_at(steps_.get(node)); }
  // Null if no gradient arrived.
  const Stats* gradient(ValueId value) const { return gradients_.get(value); }
  std::vector<Contribution> contributions(ValueId value) const;
  // The largest of them; its step is null for a target.
  Contribution main_contribution(ValueId value) const;

  // The value that most of this one's gradient came from; none for a target.
  ValueId main_successor(ValueId value) const;
  // `start` and each successor in turn.
  std::vector<ValueId> main_path(ValueId start) const;

 private:
  // Where a contribution is. Steps count from 1, so that 0 is none.
  struct Place {
    std::uint32_t step = 0;
    std::uint32_t slot = 0;  // in its `outgoing`, unless that is empty
  };

  struct Link {
    Place place;
    std::uint32_t next = 0;  // in links_; 0 ends the list
  };

  const BackwardStep* step_at(std::uint32_t number) const {
    return number == 0 ? nullptr : &all_[number - 1];
  }
  Contribution contribution_at(ValueId value, Place place) const;
  void weigh(ValueId value, Place place);
  void link_contributions() const;

  const BackwardSteps& all_;
  SparseMap<NodeId, std::uint32_t> steps_;
  SparseMap<ValueId, const Stats*> gradients_;
  SparseMap<ValueId, Place> main_places_;
  std::vector<std::pair<ValueId, std::uint32_t>> unknown_shares_;  // with their steps, ascending
  // Only a fault needs all of a value's contributions, so they are listed when first asked for.
  mutable SparseMap<ValueId, std::uint32_t> first_links_;
  mutable std::vector<Link> links_;
};

// The output of a step that brought it the largest gradient, counting a non-finite one as largest.
const Gradient* main_incoming(const BackwardStep& step);

// One of a query's gradients as it would be without the loss scale.
Stats unscaled(const Query& query, Stats gradient);

// A query's target without the loss scale, if it is finite and was measured. Of a tensor, its mean.
std::optional<double> unscaled_loss(const Trace& trace, const Query& query);

// The loss scale, or the constant above 1 that the loss was last multiplied by if that is larger. Thresholds
// on a gradient's size are multiples of it.
double loss_factor(const TraceIndex& index, const Query& query);

// The scaled loss itself starts from a gradient of 1, so it alone does not carry the scale.
bool is_scaled_target(const Query& query, ValueId value);

bool has_non_finite_incoming(const BackwardStep& step);

}  // namespace whygrad::analysis
