#pragma once

#include <vector>

#include "engine/analysis/diagnosis.hpp"

// A training loop asks for gradients again and again at one place. Those queries are the passes of one query
// line. A probe is a line of its own.
namespace whygrad::analysis {

// False if either is no query.
bool on_one_line(const trace::Trace& trace, trace::QueryId first, trace::QueryId second);
// Whether something at this frame, such as a span of history, belongs to the line of `query`.
bool is_at_line(const trace::Trace& trace, trace::FrameId frame, trace::QueryId query);
// A finding without a query, as about an update, is of every line but a probe's.
bool is_of_line(const trace::Trace& trace, const Finding& finding, trace::QueryId query);

// The kept passes of the line of `query`, in order.
std::vector<trace::QueryId> queries_of_line(const trace::Trace& trace, trace::QueryId query);
// The first query of each line.
std::vector<trace::QueryId> query_lines(const trace::Trace& trace);

// A source's value is new in each pass, but its variable stays. None for a plain tensor, and for no value.
trace::VariableId variable_of(const trace::Trace& trace, trace::ValueId value);

}  // namespace whygrad::analysis
