#pragma once

#include <optional>

#include "engine/analysis/views/query_line.hpp"

// Which graph and which numbers stand for a step of the run. A long run keeps the ops of few steps, the
// gradients of some more, and of the others only the extremes over a span.
namespace whygrad::graph {

using analysis::on_one_line;

struct ShownStep {
  std::int64_t step = 0;
  // Whose ops are drawn. None if the run made no query.
  trace::QueryId graph = trace::QueryId::none;
  // The query of this very step. None if it was not kept.
  trace::QueryId query = trace::QueryId::none;
  // Without a query, the span of history that holds the step, if there is one. It points into the trace.
  const trace::HistorySpan* span = nullptr;

  // The graph is another step's. Its names and types hold, but none of its values or inner gradients.
  bool borrows_graph() const { return graph != query; }
};

// `query` names the line that asks for gradients, and which of its passes within a step. Without `step`, it
// is shown itself.
ShownStep shown_step(const trace::Trace& trace, trace::QueryId query, std::optional<std::int64_t> step);

// Its step was only watched, and its ops were read from autograd's graph once something had gone wrong.
bool was_rebuilt(const trace::Trace& trace, trace::QueryId query);

}  // namespace whygrad::graph
