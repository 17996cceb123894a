#pragma once

#include "viz/graph/facts.hpp"
#include "viz/report/html/data/pool.hpp"

// Facts as `inspector.js` and `sources.js` lay them out.
namespace whygrad::report {

// `history` is the number of its chart among those of its line.
Ref pack_facts(Pool& pool, const trace::Trace& trace, const graph::Facts& facts,
               std::optional<std::size_t> history);

Ref pack_sources(Pool& pool, const trace::Trace& trace, const graph::SourceList& list);

}  // namespace whygrad::report
