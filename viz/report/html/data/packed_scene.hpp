#pragma once

#include "viz/graph/charts.hpp"
#include "viz/report/html/data/pool.hpp"

// Scenes as `paint.js` reads them.
namespace whygrad::report {

// With its legend, and with what links each box to its line and its finding.
Ref pack_graph(Pool& pool, const trace::Trace& trace, const graph::Scene& scene);

Ref pack_chart(Pool& pool, const trace::Trace& trace, const graph::Scene& scene);

// With the step of each column and the path of each row.
Ref pack_step_chart(Pool& pool, const trace::Trace& trace, const graph::StepChart& chart);

}  // namespace whygrad::report
