#pragma once

#include <string>

#include "engine/trace/trace.hpp"

namespace whygrad::trace_file {

// Fills `Objective::unrounded` from the side file that the recorder's `unrounded.py` writes. One that is
// missing or cut short leaves the rest of the figures rounded.
void read_unrounded(const std::string& path, trace::Trace& trace);

}  // namespace whygrad::trace_file
