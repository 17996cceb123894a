#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engine/analysis/flow/walk.hpp"
#include "engine/analysis/ops/op_table.hpp"

namespace whygrad::analysis {

// One input of one node.
struct Use {
  NodeId node = NodeId::none;
  std::uint32_t input = 0;
};

// An optimizer that is made late, or steps rarely, counts fewer steps than the run has had.
std::int64_t step_of_run(const Trace& trace, const OptimizerStep& step);

// The look-ups that a Trace, being append-only, does not keep.
class TraceIndex {
 public:
  explicit TraceIndex(const Trace& indexed);

  const Trace& trace;

  // Where a value is read, also for its shape alone, in the order of the run.
  std::span<const Use> uses(ValueId value) const;
  const Edge& edge(const Use& use) const { return trace.nodes[use.node].inputs[use.input]; }
  // Unknown for a function with a gradient of its own, whatever its name.
  const OpInfo& op(const Node& node) const;
  const OpInfo& op(NodeId node) const { return op(trace.nodes[node]); }
  // Of the op that made a value.
  const OpInfo& op(ValueId value) const { return op(trace.producer(value)); }
  // value_name, without its search for the first version of a variable.
  std::string name(ValueId value) const;

  const std::vector<ValueId>& versions(VariableId variable) const { return versions_[row(variable)]; }
  // The version that was current at a moment, or the first if the variable came later.
  ValueId version_at(VariableId variable, Moment moment) const;
  // None if this is the last version of its variable.
  ValueId next_version(ValueId version) const;
  // The same, past those versions that only stand for unrecorded steps and show no change.
  ValueId next_write(ValueId version) const;
  // For a value of no variable, that value.
  ValueId first_version(ValueId value) const;

  // Its uses at this moment would be recorded even if nothing before it was.
  bool watched(TapeId tape, ValueId value, Moment moment) const;
  // The last that the tape had been told about this value, or about any version of its variable; or null.
  const Watch* last_watch(TapeId tape, ValueId value, Moment moment) const;

  // The first query whose backward pass went through a node.
  QueryId first_differentiated_in(NodeId node) const { return first_differentiated_[row(node)]; }
  // The first optimizer that was given a variable; or null.
  const OptimizerSetup* setup_holding(VariableId variable) const { return setups_.get(variable); }

 private:
  std::vector<std::uint32_t> use_offsets_;
  std::vector<Use> uses_;
  std::vector<std::vector<ValueId>> versions_;
  std::map<std::pair<TapeId, ValueId>, std::vector<const Watch*>> watches_;
  SparseMap<VariableId, const OptimizerSetup*> setups_;
  std::vector<QueryId> first_differentiated_;
  // By name, then for one input, two, or any other number.
  mutable SparseMap<Symbol, std::array<const OpInfo*, 3>> ops_;
};

}  // namespace whygrad::analysis
