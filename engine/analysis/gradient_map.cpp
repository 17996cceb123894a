#include "engine/analysis/gradient_map.hpp"

#include <algorithm>

#include "engine/analysis/flow/backward_pass.hpp"
#include "engine/analysis/flow/routes.hpp"

namespace whygrad::analysis {

struct GradientMap::State {
  State(const Trace& trace, QueryId id)
      : query(trace.queries[id]), index(trace), routes(index, query), pass(index, query) {
    for (const Source& source : query.sources) {
      if (!source.gradient && !query.error) got_none.insert(source.value);
    }
  }

  void follow_sources(const std::vector<ValueId>& sources);
  std::vector<NodeId> nodes_to_show(const std::vector<ValueId>& sources) const;

  // Under `unconnected_gradients=ZERO` a source has zeros that nothing sent.
  const Stats* arrived(ValueId value) const {
    const Stats* stats = pass.gradient(value);
    return stats != nullptr && stats->all_zero() && !routes.gradient_reaches(value) ? nullptr : stats;
  }

  // What a step sent to one of its inputs, of which `stack` or `add_n` may have thousands; or null.
  const Stats* sent(const BackwardStep& step, ValueId input) const {
    constexpr std::size_t most_searched = 16;
    if (step.outgoing.size() > most_searched) {
      for (const Contribution& part : pass.contributions(input)) {
        if (part.step == &step) return part.stats;
      }
      return nullptr;
    }
    for (const Gradient& outgoing : step.outgoing) {
      if (outgoing.value == input) return &outgoing.stats;
    }
    return nullptr;
  }

  const Query& query;
  TraceIndex index;
  Routes routes;
  BackwardPass pass;
  IdSet<ValueId> from_source;
  // A gradient rule may compute a share for a source that the tape did not watch, and the tape then drops it.
  IdSet<ValueId> got_none;
};

void GradientMap::State::follow_sources(const std::vector<ValueId>& sources) {
  from_source = set_of(sources);
  for (const NodeId id : routes.nodes()) {
    const Node& node = index.trace.nodes[id];
    for (const ValueId output : node.outputs) {
      for (const Edge& edge : node.inputs) {
        if (from_source.contains(edge.from) && routes.hop(id, edge, output)) from_source.insert(output);
      }
    }
  }
}

std::vector<NodeId> GradientMap::State::nodes_to_show(const std::vector<ValueId>& sources) const {
  const Trace& trace = index.trace;
  std::vector<ValueId> ends = query.targets;
  ends.insert(ends.end(), sources.begin(), sources.end());

  // A source that leads nowhere is shown with the dead end that it does lead to.
  constexpr int longest_dead_end = 12;
  for (ValueId value : sources) {
    for (int length = 0; length < longest_dead_end && !routes.reaches(value); ++length) {
      const std::span<const Use> uses = index.uses(value);
      const auto later = std::partition_point(uses.begin(), uses.end(),
                                              [&](const Use& use) { return use.node < query.moment; });
      if (later == uses.begin()) break;
      const Node& use = trace.nodes[(later - 1)->node];
      if (use.outputs.empty() || use.role == Role::gradient || routes.reaches(use.outputs[0])) break;
      value = use.outputs[0];
      ends.push_back(value);
    }
  }

  const auto in_this_step = [&](const Node& node, const Edge& edge, ValueId output) {
    const bool holds_state = is_variable(trace, output) || node.role == Role::gradient;
    return !holds_state || from_source.contains(edge.from);
  };
  std::vector<NodeId> shown;
  for (const ValueId value : ancestors(trace, ends, in_this_step))
    shown.push_back(trace.values[value].producer);
  std::sort(shown.begin(), shown.end());
  shown.erase(std::unique(shown.begin(), shown.end()), shown.end());
  return shown;
}

GradientMap::GradientMap(const Trace& trace, QueryId query, const std::vector<ValueId>& sources) {
  const auto state = std::make_shared<State>(trace, query);
  state->follow_sources(sources);
  nodes_ = state->nodes_to_show(sources);
  state_ = state;
}

Crossing GradientMap::crossing(NodeId node, std::size_t input) const {
  const Node& crossed = state_->index.trace.nodes[node];
  const Edge& edge = crossed.inputs[input];
  if (edge.flow == Flow::shape_only) return {.kind = Crossing::Kind::shape};

  if (const BackwardStep* step = state_->pass.step(node);
      step != nullptr && edge.flow == Flow::differentiable && !state_->got_none.contains(edge.from)) {
    const Stats* share = step->outgoing.empty() ? state_->arrived(edge.from) : state_->sent(*step, edge.from);
    if (share != nullptr)
      return {.kind = Crossing::Kind::gradient, .gradient = unscaled(state_->query, *share)};
  }
  if (!state_->from_source.contains(edge.from)) return {};

  const Routes& routes = state_->routes;
  for (const ValueId output : crossed.outputs) {
    const std::optional<Hop> hop = routes.reaches(output) ? routes.hop(node, edge, output) : std::nullopt;
    if (!hop) continue;
    if (hop->passes && routes.gradient_reaches(output) && !state_->query.measured) {
      return {.kind = Crossing::Kind::gradient};
    }
    // A stretch outside the tape is one cut, drawn where it begins.
    const Node& before = state_->index.trace.producer(edge.from);
    const bool continues_stretch =
        hop->cut == CutKind::outside_tape && !state_->index.trace.recorded_by(state_->query.tape, before) &&
        std::any_of(before.inputs.begin(), before.inputs.end(), [&](const Edge& earlier) {
          return state_->from_source.contains(earlier.from) && earlier.flow == Flow::differentiable;
        });
    if (hop->cut && !continues_stretch) return {.kind = Crossing::Kind::cut, .cut = hop->cut};
  }
  return {};
}

std::optional<Stats> GradientMap::gradient(ValueId value) const {
  const Stats* stats = state_->arrived(value);
  if (stats == nullptr) return std::nullopt;
  return is_scaled_target(state_->query, value) ? *stats : unscaled(state_->query, *stats);
}

bool GradientMap::starved(ValueId value) const {
  if (!state_->from_source.contains(value) || contains(state_->query.targets, value)) return false;
  return state_->query.measured ? state_->arrived(value) == nullptr : !state_->routes.gradient_reaches(value);
}

}  // namespace whygrad::analysis
