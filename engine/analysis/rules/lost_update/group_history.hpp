#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/analysis/history/context.hpp"
#include "engine/trace/updates.hpp"

// The measured steps of each parameter group, summed up over its variables.
namespace whygrad::analysis::rules::updates {

// A step in which some sampled element of the group had a gradient.
struct GroupStep {
  const Update* update = nullptr;
  const UpdateGroup* group = nullptr;
  double weight = 0;  // of all that the optimizer steps, since a group of biases may be all zeros
  double change = 0;  // these three are the largest of any variable
  double drift = 0;
  double gradient = 0;
  double descent = 0;  // the mean over the sampled elements
  double shrink = 0;   // the mean over all elements

  std::int64_t step() const { return update->step; }
  std::optional<double> rate() const { return group->rate; }
};

using GroupSteps = std::span<const GroupStep>;

// An optimizer that is made again at the same line, for the same variables, continues their history.
struct GroupHistory {
  std::vector<GroupStep> steps;  // never empty

  std::optional<double> peak_rate() const;
  double peak_gradient() const;
};

std::vector<GroupHistory> group_histories(const TraceIndex& index);

// How many of the run's steps lie from the first of these to the last.
std::int64_t steps_spanned(GroupSteps steps);

// The longest end of `steps` in which each is `wanted`.
template <typename Wanted>
GroupSteps last_streak(GroupSteps steps, Wanted wanted) {
  std::size_t count = 0;
  while (count < steps.size() && wanted(steps[steps.size() - 1 - count])) ++count;
  return steps.last(count);
}

// The sum of the terms that get a gradient, in the last pass that asked for this variable's. A constant that
// is added to a loss says nothing of how near its minimum is.
double loss_without_constants(const AnalysisContext& context, VariableId variable);

// The loss that a group's gradients come from, over the run.
class LossProgress {
 public:
  LossProgress(const Trace& trace, const GroupHistory& history);

  // As a share of its first value: 1 if it has come down to 0, and negative if it has risen.
  std::optional<double> fall() const;
  // Whether it had learnt, and then levelled off, by this step.
  bool had_levelled_off(std::int64_t step) const;

 private:
  struct Reading {
    std::int64_t step = 0;
    double loss = 0;
  };

  std::optional<double> mean_between(std::int64_t first, std::int64_t last) const;

  std::vector<Reading> readings_;
};

}  // namespace whygrad::analysis::rules::updates
