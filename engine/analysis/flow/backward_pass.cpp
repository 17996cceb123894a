#include "engine/analysis/flow/backward_pass.hpp"

#include <limits>

#include "engine/analysis/flow/walk.hpp"

namespace whygrad::analysis {
namespace {

double weight(const Stats& stats) {
  return stats.non_finite() ? std::numeric_limits<double>::infinity() : stats.norm;
}

}  // namespace

BackwardPass::BackwardPass(const TraceIndex& index, const Query& query) : all_(query.steps) {
  const Trace& trace = index.trace;
  std::uint32_t number = 0;
  for (const BackwardStep& step : query.steps) {
    steps_[step.node] = ++number;
    for (const Gradient& incoming : step.incoming) gradients_[incoming.value] = &incoming.stats;
  }
  for (const Source& source : query.sources) {
    if (!source.gradient) continue;
    gradients_[source.value] = &*source.gradient;
    if (is_variable(trace, source.value) && !query.targets.empty()) {
      const Moment used = trace.values[query.targets.front()].producer;
      gradients_[index.version_at(trace.values[source.value].variable, used)] = &*source.gradient;
    }
  }
  number = 0;
  for (const BackwardStep& step : query.steps) {
    ++number;
    std::uint32_t slot = 0;
    for (const Gradient& outgoing : step.outgoing) {
      weigh(outgoing.value, {number, slot++});
      if (gradient(outgoing.value) == nullptr) gradients_[outgoing.value] = &outgoing.stats;
    }
    if (!step.outgoing.empty() || !step.refused.empty()) continue;
    // A recorder could not tell this node's share, so each input's whole gradient stands in for it.
    for (const Edge& edge : trace.nodes[step.node].inputs) {
      if (edge.flow != Flow::differentiable || gradient(edge.from) == nullptr) continue;
      weigh(edge.from, {number});
      unknown_shares_.emplace_back(edge.from, number);
    }
  }
}

Contribution BackwardPass::contribution_at(ValueId value, Place place) const {
  const BackwardStep* step = step_at(place.step);
  if (step == nullptr) return {};
  return {step, step->outgoing.empty() ? gradient(value) : &step->outgoing[place.slot].stats};
}

void BackwardPass::weigh(ValueId value, Place place) {
  Place& main = main_places_[value];
  if (main.step == 0 ||
      weight(*contribution_at(value, place).stats) >= weight(*contribution_at(value, main).stats))
    main = place;
}

void BackwardPass::link_contributions() const {
  links_.emplace_back();
  const auto link = [this](ValueId value, Place place) {
    links_.push_back({place, std::exchange(first_links_[value], static_cast<std::uint32_t>(links_.size()))});
  };
  auto unknown = unknown_shares_.begin();
  std::uint32_t number = 0;
  for (const BackwardStep& step : all_) {
    ++number;
    std::uint32_t slot = 0;
    for (const Gradient& outgoing : step.outgoing) link(outgoing.value, {number, slot++});
    for (; unknown != unknown_shares_.end() && unknown->second == number; ++unknown)
      link(unknown->first, {number});
  }
}

std::vector<Contribution> BackwardPass::contributions(ValueId value) const {
  if (links_.empty()) link_contributions();
  std::vector<Contribution> all;
  for (std::uint32_t at = first_links_.get(value); at != 0; at = links_[at].next)
    all.push_back(contribution_at(value, links_[at].place));
  return all;
}

Contribution BackwardPass::main_contribution(ValueId value) const {
  return contribution_at(value, main_places_.get(value));
}

ValueId BackwardPass::main_successor(ValueId value) const {
  const BackwardStep* step = main_contribution(value).step;
  const Gradient* next = step == nullptr ? nullptr : main_incoming(*step);
  return next == nullptr || next->value <= value ? ValueId::none : next->value;
}

std::vector<ValueId> BackwardPass::main_path(ValueId start) const {
  std::vector<ValueId> path;
  for (ValueId value = start; value != ValueId::none; value = main_successor(value)) path.push_back(value);
  return path;
}

const Gradient* main_incoming(const BackwardStep& step) {
  const Gradient* largest = nullptr;
  for (const Gradient& incoming : step.incoming) {
    if (largest == nullptr || weight(incoming.stats) > weight(largest->stats)) largest = &incoming;
  }
  return largest;
}

Stats unscaled(const Query& query, Stats gradient) {
  for (double* figure : {&gradient.min, &gradient.max, &gradient.mean, &gradient.norm})
    *figure /= query.loss_scale;
  return gradient;
}

std::optional<double> unscaled_loss(const Trace& trace, const Query& query) {
  if (query.targets.empty()) return std::nullopt;
  const Stats& loss = trace.values[query.targets.front()].stats;
  if (!loss.measured() || loss.non_finite()) return std::nullopt;
  return is_scaled_target(query, query.targets.front()) ? loss.mean / query.loss_scale : loss.mean;
}

double loss_factor(const TraceIndex& index, const Query& query) {
  if (query.steps.empty()) return query.loss_scale;
  const BackwardStep& last = query.steps.front();
  const bool is_scaling = index.op(last.node).is(Operation::multiply, Operation::divide) &&
                          last.outgoing.size() == 1 && last.outgoing[0].stats.size == 1;
  return std::max(query.loss_scale, is_scaling ? last.outgoing[0].stats.norm : 0);
}

bool is_scaled_target(const Query& query, ValueId value) {
  return query.loss_scale != 1 && query.seeds.empty() && contains(query.targets, value);
}

bool has_non_finite_incoming(const BackwardStep& step) {
  const Gradient* largest = main_incoming(step);
  return largest != nullptr && largest->stats.non_finite();
}

}  // namespace whygrad::analysis
