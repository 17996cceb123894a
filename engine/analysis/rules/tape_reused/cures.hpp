#pragma once

#include <vector>

#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::cures {

// `first` used the tape up or freed the graph, and `second` raised.
std::vector<Fix> reuse_tape(const CureSite& site, const AnalysisContext& context, QueryId first,
                            QueryId second);
std::vector<Fix> reuse_graph(const CureSite& site, const AnalysisContext& context, QueryId first,
                             QueryId second);

}  // namespace whygrad::analysis::cures
