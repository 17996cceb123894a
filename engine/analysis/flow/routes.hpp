#pragma once

#include <optional>
#include <vector>

#include "engine/analysis/cut.hpp"
#include "engine/analysis/flow/trace_index.hpp"

namespace whygrad::analysis {

// Data going through a node, from one input to one output.
struct Hop {
  NodeId node = NodeId::none;
  ValueId from = ValueId::none;
  ValueId to = ValueId::none;
  bool passes = false;         // a gradient could come back over it
  std::optional<CutKind> cut;  // if neither: there was no gradient left to cut
  bool inferred = false;
};

using Route = std::vector<Hop>;

// How data gets from any value to a query's targets. Of several ways it knows the one that a gradient can
// take, and failing that the one whose cuts look most like accidents.
class Routes {
 public:
  Routes(const TraceIndex& index, const Query& query);
  // To other values than the query's own targets, on the same tape.
  Routes(const TraceIndex& index, const Query& query, const std::vector<ValueId>& targets);

  // Everything that the targets depend on, ascending.
  const std::vector<NodeId>& nodes() const { return nodes_; }

  bool reaches(ValueId value) const { return best_.get(value).cost != unreachable; }
  bool gradient_reaches(ValueId value) const { return best_.get(value).cost == 0; }
  Route route(ValueId from, std::size_t most_hops = SIZE_MAX) const;

  // Parts of that route, found without walking it anew for every source.
  std::optional<Hop> first_hop(ValueId from) const;
  std::optional<Hop> first_cut(ValueId from) const;
  std::optional<Hop> last_hop(ValueId from) const;
  bool runs_through_state(ValueId from) const { return best_.get(from).through_state; }

  // Empty if the edge carries no data to that output.
  std::optional<Hop> hop(NodeId node, const Edge& edge, ValueId output) const;
  // The hops that leave a value and lead on to a target.
  std::vector<Hop> hops_from(ValueId value) const;
  // The first cut on every way from these values, in the order of the run.
  std::vector<Hop> first_cuts(const std::vector<ValueId>& starts) const;

 private:
  static constexpr int unreachable = INT32_MAX;

  struct Best {
    int cost = unreachable;
    // The first hop of that way, less what follows from its two ends.
    ValueId to = ValueId::none;
    std::optional<CutKind> cut;
    bool passes : 1 = false;
    bool inferred : 1 = false;
    bool without_write : 1 = false;  // some way, not always the best, avoids all state
    bool through_state : 1 = false;
  };

  void extend_over(NodeId id, ValueId output);
  int suspicion_cost(const Hop& hop) const;
  bool ends_a_past_step(const Node& node, ValueId output) const;

  const TraceIndex& index_;
  TapeId tape_;
  SparseMap<NodeId, const BackwardStep*> refusing_steps_;
  SparseMap<ValueId, Best> best_;
  std::vector<NodeId> nodes_;
  mutable ChainEnds before_first_cuts_;
  mutable ChainEnds before_last_hops_;
};

// The source and every value after it.
std::vector<ValueId> values_along(ValueId source, const Route& route);

}  // namespace whygrad::analysis
