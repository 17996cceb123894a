#include "engine/analysis/flow/trace_index.hpp"

#include <algorithm>
#include <numeric>

#include "engine/analysis/names.hpp"

namespace whygrad::analysis {

std::int64_t step_of_run(const Trace& trace, const OptimizerStep& step) {
  const auto later = std::partition_point(trace.queries.begin(), trace.queries.end(),
                                          [&](const Query& query) { return query.moment <= step.moment; });
  return later == trace.queries.begin() ? step.step : std::max(step.step, std::prev(later)->step);
}

TraceIndex::TraceIndex(const Trace& indexed)
    : trace(indexed),
      use_offsets_(indexed.values.size() + 1),
      versions_(indexed.variables.size()),
      first_differentiated_(indexed.nodes.size(), QueryId::none) {
  for (const Node& node : trace.nodes) {
    for (const Edge& edge : node.inputs) ++use_offsets_[row(edge.from) + 1];
  }
  std::partial_sum(use_offsets_.begin(), use_offsets_.end(), use_offsets_.begin());
  uses_.resize(use_offsets_.back());
  std::vector<std::uint32_t> next_slot = use_offsets_;
  for (const NodeId id : trace.nodes.ids()) {
    std::uint32_t input = 0;
    for (const Edge& edge : trace.nodes[id].inputs) uses_[next_slot[row(edge.from)]++] = {id, input++};
  }

  for (const ValueId value : trace.values.ids()) {
    if (is_variable(trace, value)) versions_[row(trace.values[value].variable)].push_back(value);
  }
  for (const Watch& watch : trace.watches)
    watches_[{watch.tape, first_version(watch.value)}].push_back(&watch);
  for (const OptimizerSetup& setup : trace.optimizer_setups) {
    for (const VariableId variable : setup.variables) {
      if (setups_.get(variable) == nullptr) setups_[variable] = &setup;
    }
  }
  for (const QueryId query : trace.queries.ids()) {
    for (const BackwardStep& step : trace.queries[query].steps) {
      QueryId& first = first_differentiated_[row(step.node)];
      first = std::min(first, query);
    }
  }
}

std::span<const Use> TraceIndex::uses(ValueId value) const {
  const std::uint32_t begin = use_offsets_[row(value)];
  return std::span(uses_).subspan(begin, use_offsets_[row(value) + 1] - begin);
}

const OpInfo& TraceIndex::op(const Node& node) const {
  static const OpInfo unknown;
  if (node.role == Role::custom) return unknown;
  const std::size_t inputs = node.inputs.size() <= 2 ? node.inputs.size() : 0;
  const OpInfo*& known = ops_[node.op][inputs];
  if (known == nullptr) known = &op_info(trace.run.dialect, trace.text(node.op), inputs);
  return *known;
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

ValueId TraceIndex::next_version(ValueId version) const {
  const std::vector<ValueId>& all = versions(trace.values[version].variable);
  const auto next = std::upper_bound(all.begin(), all.end(), version);
  return next == all.end() ? ValueId::none : *next;
}

ValueId TraceIndex::next_write(ValueId version) const {
  const Stats& before = trace.values[version].stats;
  ValueId next = next_version(version);
  while (next != ValueId::none && trace.producer(next).inputs.empty() && before.measured() &&
         trace.values[next].stats == before)
    next = next_version(next);
  return next;
}

ValueId TraceIndex::first_version(ValueId value) const {
  return is_variable(trace, value) ? versions(trace.values[value].variable).front() : value;
}

const Watch* TraceIndex::last_watch(TapeId tape, ValueId value, Moment moment) const {
  const auto known = watches_.find({tape, first_version(value)});
  if (known == watches_.end()) return nullptr;
  const std::vector<const Watch*>& all = known->second;
  const auto later = std::partition_point(all.begin(), all.end(),
                                          [&](const Watch* watch) { return watch->moment <= moment; });
  return later == all.begin() ? nullptr : *(later - 1);
}

bool TraceIndex::watched(TapeId tape, ValueId value, Moment moment) const {
  if (const Watch* watch = last_watch(tape, value, moment)) return watch->on;
  return is_variable(trace, value) && trace.variables[trace.values[value].variable].trainable &&
         (tape == TapeId::none || trace.tapes[tape].watches_variables);
}

}  // namespace whygrad::analysis
