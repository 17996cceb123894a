#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/analysis/flow/op_kinds.hpp"
#include "engine/analysis/flow/walk.hpp"

namespace whygrad::analysis {

// The look-ups that a Trace, being append-only, does not keep.
class TraceIndex {
 public:
  explicit TraceIndex(const Trace& indexed);

  const Trace& trace;

  // The nodes that read a value, also for its shape alone, ascending.
  std::span<const NodeId> consumers(ValueId value) const;
  OpKind kind(const Node& node) const;
  // value_name, without its search for the first version of a variable.
  std::string name(ValueId value) const;

  const std::vector<ValueId>& versions(VariableId variable) const { return versions_[row(variable)]; }
  // The version that was current at a moment, or the first if the variable came later.
  ValueId version_at(VariableId variable, Moment moment) const;

  // Its uses at this moment would be recorded even if nothing before it was.
  bool watched(TapeId tape, ValueId value, Moment moment) const;
  // What the tape was told about this value, or about any version of its variable, in order.
  std::vector<const Watch*> watches(TapeId tape, ValueId value) const;

  // The first query whose backward pass went through a node.
  QueryId first_differentiated_in(NodeId node) const;

 private:
  ValueId first_version(ValueId value) const;

  std::vector<std::uint32_t> consumer_offsets_;
  std::vector<NodeId> consumers_;
  std::vector<std::vector<ValueId>> versions_;
  SparseMap<ValueId, std::vector<const Watch*>> watches_;
  std::vector<QueryId> first_differentiated_;
  mutable SparseMap<Symbol, std::optional<OpKind>> kinds_;
};

}  // namespace whygrad::analysis
