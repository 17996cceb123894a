#pragma once

#include <map>
#include <vector>

#include "engine/analysis/diagnosis.hpp"

namespace whygrad::graph {

// By finding: the op to blame, or none if it blames none or that op did not run.
using Culprits = std::map<std::size_t, trace::NodeId>;

// The findings of a query's line, whichever step they first showed in. A finding names a node of that step;
// this gives the same op as `query`'s step ran it. `nodes` are those that the query depends on, ascending.
Culprits find_culprits(const analysis::Examination& examination, trace::QueryId query,
                       const std::vector<trace::NodeId>& nodes);

// Its node only makes one of its sources.
bool blames_a_source(const trace::Trace& trace, const analysis::Finding& finding);

}  // namespace whygrad::graph
