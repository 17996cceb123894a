#pragma once

#include "engine/analysis/findings.hpp"

// What a finding says when the step that would show its origin was only watched.
namespace whygrad::analysis {

// For a recording that does not state them: the steps whose queries have ops, less those that were rebuilt.
Ranges full_steps_from_queries(const Trace& trace);

// False for a step that was only watched, even if parts of it were rebuilt afterwards.
bool was_recorded_in_full(const Trace& trace, std::int64_t step);

// The command that records this step and its neighbours. It leaves out the job's own arguments, which may
// hold secrets.
std::string advice_to_record(std::int64_t step);

// `what` is the fact that is known, such as "it turns non-finite".
Wording describe_unknown_origin(std::string_view what, std::int64_t step);

}  // namespace whygrad::analysis
