#include "engine/analysis/flow/trace_index.hpp"

#include <algorithm>
#include <numeric>

#include "engine/analysis/names.hpp"

namespace whygrad::analysis {

TraceIndex::TraceIndex(const Trace& indexed)
    : trace(indexed),
      consumer_offsets_(indexed.values.size() + 1),
      versions_(indexed.variables.size()),
      first_differentiated_(indexed.nodes.size(), QueryId::none) {
  for (const Node& node : trace.nodes) {
    for (const Edge& edge : node.inputs) ++consumer_offsets_[row(edge.from) + 1];
  }
  std::partial_sum(consumer_offsets_.begin(), consumer_offsets_.end(), consumer_offsets_.begin());
  consumers_.resize(consumer_offsets_.back());
  std::vector<std::uint32_t> next_slot = consumer_offsets_;
  for (const NodeId id : trace.nodes.ids()) {
    for (const Edge& edge : trace.nodes[id].inputs) consumers_[next_slot[row(edge.from)]++] = id;
  }

  for (const ValueId value : trace.values.ids()) {
    if (is_variable(trace, value)) versions_[row(trace.values[value].variable)].push_back(value);
  }
  for (const Watch& watch : trace.watches) watches_[first_version(watch.value)].push_back(&watch);
  for (const QueryId query : trace.queries.ids()) {
    for (const BackwardStep& step : trace.queries[query].steps) {
      QueryId& first = first_differentiated_[row(step.node)];
      first = std::min(first, query);
    }
  }
}

std::span<const NodeId> TraceIndex::consumers(ValueId value) const {
  const std::uint32_t begin = consumer_offsets_[row(value)];
  return std::span(consumers_).subspan(begin, consumer_offsets_[row(value) + 1] - begin);
}

OpKind TraceIndex::kind(const Node& node) const {
  std::optional<OpKind>& known = kinds_[node.op];
  if (!known) known = classify_op(trace.text(node.op));
  return node.role == Role::custom ? OpKind::other : *known;
}

std::string TraceIndex::name(ValueId value) const {
  const VariableId variable = trace.values[value].variable;
  return variable == VariableId::none ? value_name(trace, value)
                                      : variable_name(trace, variable, versions(variable));
}

ValueId TraceIndex::version_at(VariableId variable, Moment moment) const {
  const std::vector<ValueId>& all = versions(variable);
  if (all.empty()) return ValueId::none;
  const auto later = std::partition_point(
      all.begin(), all.end(), [&](ValueId version) { return trace.values[version].producer < moment; });
  return later == all.begin() ? all.front() : *(later - 1);
}

ValueId TraceIndex::first_version(ValueId value) const {
  return is_variable(trace, value) ? versions(trace.values[value].variable).front() : value;
}

std::vector<const Watch*> TraceIndex::watches(TapeId tape, ValueId value) const {
  std::vector<const Watch*> found;
  for (const Watch* watch : watches_.get(first_version(value))) {
    if (watch->tape == tape) found.push_back(watch);
  }
  return found;
}

bool TraceIndex::watched(TapeId tape, ValueId value, Moment moment) const {
  const VariableId variable = trace.values[value].variable;
  bool on = variable != VariableId::none && trace.variables[variable].trainable &&
            (tape == TapeId::none || trace.tapes[tape].watches_variables);
  for (const Watch* watch : watches_.get(first_version(value))) {
    if (watch->tape == tape && watch->moment <= moment) on = watch->on;
  }
  return on;
}

QueryId TraceIndex::first_differentiated_in(NodeId node) const { return first_differentiated_[row(node)]; }

}  // namespace whygrad::analysis
