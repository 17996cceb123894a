#pragma once

#include <vector>

#include "engine/analysis/cures/statements.hpp"
#include "engine/analysis/history/context.hpp"

// Cures for a backward pass that runs into the graph of an earlier one.
namespace whygrad::analysis::cures {

// The ops that a query's gradient goes through, each list in the order of the run.
struct SharedGraph {
  std::vector<NodeId> old_nodes;
  std::vector<NodeId> new_nodes;
  std::vector<Hop> joints;            // from the results of the old into the new
  std::vector<VariableId> variables;  // those that the old read
};

SharedGraph shared_graph(const AnalysisContext& context, QueryId query,
                         const std::function<bool(NodeId)>& is_old);

// For a query that reaches into its own last step: detaches the state that is carried over, or computes in
// each step what was computed once.
std::vector<Fix> part_from_last_step(const CureSite& site, const AnalysisContext& context, QueryId query,
                                     const SharedGraph& graph);

// For a fix that makes a query's `retain_graph=True` needless.
void stop_retaining(Fix& fix, const Code& query);

}  // namespace whygrad::analysis::cures
