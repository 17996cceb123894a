#include "engine/analysis/flow/routes.hpp"

#include <algorithm>
#include <queue>

namespace whygrad::analysis {
namespace {

std::optional<CutKind> cut_by_nature(const Edge& edge, const Value& from, const Value& to) {
  if (from.domain != Domain::floating) return std::nullopt;
  if (edge.flow == Flow::leaves_framework) return CutKind::left_framework;
  if (edge.flow == Flow::state_write) return CutKind::stateful_break;
  if (to.domain != Domain::floating && from.home != Home::state) return CutKind::integer_path;
  if (edge.flow == Flow::stop_gradient) return CutKind::stop_gradient;
  if (edge.flow == Flow::non_differentiable) return CutKind::non_differentiable;
  if (edge.flow == Flow::unregistered) return CutKind::unregistered_gradient;
  return std::nullopt;
}

}  // namespace

Routes::Routes(const TraceIndex& index, const Query& query) : Routes(index, query, query.targets) {}

Routes::Routes(const TraceIndex& index, const Query& query, const std::vector<ValueId>& targets)
    : index_(index), tape_(query.tape) {
  const Trace& trace = index.trace;
  for (const BackwardStep& step : query.steps) {
    if (!step.refused.empty()) refusing_steps_[step.node] = &step;
  }

  // Latest first, so that a node's outputs are settled before its inputs look at them.
  std::priority_queue<NodeId> pending;
  IdSet<NodeId> queued;
  const auto enqueue_producer = [&](ValueId value) {
    const NodeId producer = trace.values[value].producer;
    if (reaches(value) && queued.insert(producer)) pending.push(producer);
  };
  for (const ValueId target : targets) {
    best_[target] = {.cost = 0, .without_write = true};
    enqueue_producer(target);
  }
  while (!pending.empty()) {
    const NodeId id = pending.top();
    pending.pop();
    nodes_.push_back(id);
    for (const ValueId output : trace.nodes[id].outputs) {
      if (reaches(output)) extend_over(id, output);
    }
    for (const Edge& edge : trace.nodes[id].inputs) enqueue_producer(edge.from);
  }
  std::reverse(nodes_.begin(), nodes_.end());
}

void Routes::extend_over(NodeId id, ValueId output) {
  const Node& node = index_.trace.nodes[id];
  const Best onward = best_.get(output);
  for (const Edge& edge : node.inputs) {
    const std::optional<Hop> step = hop(id, edge, output);
    if (!step) continue;
    const bool same_stretch = step->cut == CutKind::outside_tape && onward.cut == CutKind::outside_tape;
    const int cost = onward.cost + (same_stretch ? 0 : suspicion_cost(*step));
    Best& best = best_[edge.from];
    if (onward.without_write && node.role != Role::write) best.without_write = true;
    // On a tie the earlier use wins.
    if (cost <= best.cost) {
      best.cost = cost;
      best.through_state = onward.through_state || step->cut == CutKind::stateful_break;
      best.to = output;
      best.cut = step->cut;
      best.passes = step->passes;
      best.inferred = step->inferred;
    }
  }
}

// A cut costs more the later it stands in CutKind. One costs less than any two, and any two less than a mask
// or an index, which is hardly ever an accident.
int Routes::suspicion_cost(const Hop& hop) const {
  constexpr int least_cut = 10;
  constexpr int mask_or_index = 60;
  if (hop.passes) return 0;
  const Node& node = index_.trace.nodes[hop.node];
  const OpInfo& op = index_.op(node);
  if (hop.cut == CutKind::integer_path && (op.is(Operation::compare) || op.has(Property::positions)))
    return mask_or_index;
  if (hop.cut) return least_cut + static_cast<int>(*hop.cut);
  if (index_.trace.values[hop.from].domain != Domain::floating && op.has(Property::selects, Property::plants))
    return mask_or_index;
  return node.role == Role::variable ? 1 : 0;
}

// A gradient that no tape heard being taken, and that went into a variable, is the training step before.
bool Routes::ends_a_past_step(const Node& node, ValueId output) const {
  const bool heard = tape_ != TapeId::none && index_.trace.recorded_by(tape_, node);
  return node.role == Role::gradient && !heard && !best_.get(output).without_write;
}

std::optional<Hop> Routes::hop(NodeId id, const Edge& edge, ValueId output) const {
  const Trace& trace = index_.trace;
  const Node& node = trace.nodes[id];
  const Value& from = trace.values[edge.from];
  const Value& to = trace.values[output];
  const bool another_variables_past = node.role == Role::write && edge.flow == Flow::data &&
                                      from.variable != VariableId::none && from.variable != to.variable;
  if (edge.flow == Flow::shape_only || another_variables_past || ends_a_past_step(node, output)) {
    return std::nullopt;
  }

  Hop step{.node = id, .from = edge.from, .to = output, .inferred = edge.inferred};
  step.cut = cut_by_nature(edge, from, to);
  if (step.cut || edge.flow != Flow::differentiable || from.domain != Domain::floating) return step;

  const BackwardStep* refusing = refusing_steps_.get(id);
  // A query without a tape hears every op but these.
  const bool never_heard = tape_ == TapeId::none && (node.role == Role::gradient || node.capture);
  if (refusing != nullptr && contains(refusing->refused, edge.from)) {
    step.cut = CutKind::non_differentiable;
  } else if (!trace.recorded_by(tape_, node) || never_heard) {
    step.cut = CutKind::outside_tape;
  } else {
    step.passes = true;
  }
  return step;
}

Route Routes::route(ValueId from, std::size_t most_hops) const {
  Route hops;
  for (auto step = first_hop(from); step && hops.size() < most_hops; step = first_hop(step->to))
    hops.push_back(*step);
  return hops;
}

std::optional<Hop> Routes::first_hop(ValueId from) const {
  const Best& best = best_.get(from);
  if (best.to == ValueId::none) return std::nullopt;
  return Hop{index_.trace.values[best.to].producer, from, best.to, best.passes, best.cut, best.inferred};
}

std::optional<Hop> Routes::first_cut(ValueId from) const {
  return first_hop(before_first_cuts_.from(from, [&](ValueId value) {
    const Best& step = best_.get(value);
    return step.cut ? ValueId::none : step.to;
  }));
}

std::optional<Hop> Routes::last_hop(ValueId from) const {
  return first_hop(before_last_hops_.from(from, [&](ValueId value) {
    const ValueId next = best_.get(value).to;
    return first_hop(next) ? next : ValueId::none;
  }));
}

std::vector<Hop> Routes::hops_from(ValueId value) const {
  std::vector<Hop> hops;
  for (const Use& use : index_.uses(value)) {
    if (nodes_.empty() || use.node > nodes_.back()) break;
    for (const ValueId output : index_.trace.nodes[use.node].outputs) {
      if (!reaches(output)) continue;
      if (const std::optional<Hop> step = hop(use.node, index_.edge(use), output)) hops.push_back(*step);
    }
  }
  return hops;
}

std::vector<Hop> Routes::first_cuts(const std::vector<ValueId>& starts) const {
  std::vector<Hop> cuts;
  IdSet<ValueId> seen;
  std::vector<ValueId> pending;
  for (const ValueId start : starts) {
    if (seen.insert(start)) pending.push_back(start);
  }
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    for (const Hop& step : hops_from(value)) {
      if (step.cut) cuts.push_back(step);
      if (step.passes && seen.insert(step.to)) pending.push_back(step.to);
    }
  }
  std::stable_sort(cuts.begin(), cuts.end(), [](const Hop& a, const Hop& b) { return a.node < b.node; });
  return cuts;
}

std::vector<ValueId> values_along(ValueId source, const Route& route) {
  std::vector<ValueId> values{source};
  for (const Hop& hop : route) values.push_back(hop.to);
  return values;
}

}  // namespace whygrad::analysis
