#pragma once

#include "engine/analysis/diagnosis.hpp"
#include "engine/analysis/flow/trace_index.hpp"

namespace whygrad::analysis {

Status status_of(const std::optional<Stats>& gradient);

// What each of a query's own sources got. Whether a gradient is partial is found later.
QueryVerdict judge_sources(const TraceIndex& index, const Query& query);

// A source as its query's target saw it: for a variable, the version that was current then.
ValueId as_used(const TraceIndex& index, const Query& query, ValueId source);

// One arrived, and is not known to be zero or non-finite. That says it is connected, not that it is sound.
// Its zeros may stand for None, as the program asked or as a graph gives them.
bool may_hide_none(const Query& query);

bool got_a_gradient(const SourceVerdict& source);

std::vector<ValueId> values_of(const std::vector<SourceVerdict>& sources);

}  // namespace whygrad::analysis
