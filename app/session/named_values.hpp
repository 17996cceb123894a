#pragma once

#include <string>
#include <vector>

#include "engine/trace/trace.hpp"

// Finds the values that a user names for a probe. Each function throws InputError for an unknown name.
namespace whygrad::session {

// What the name held last.
trace::ValueId find_target(const trace::Trace& trace, const std::string& name);

// What the names held when the target was computed. A list or a layer stands for all that it holds, and no
// name at all for every trainable variable.
std::vector<trace::ValueId> find_sources(const trace::Trace& trace, const std::vector<std::string>& names,
                                         trace::ValueId target);

}  // namespace whygrad::session
