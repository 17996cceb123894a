#pragma once

#include <string>

#include "engine/analysis/diagnosis.hpp"

// The waypoints that several rules' journeys share.
namespace whygrad::analysis {

Waypoint waypoint_at(const trace::Trace& trace, trace::FrameId frame, std::string name,
                     std::string detail = {});

// Under its name, or else its op's, with its shape and range. `role` says what it is to the loss.
Waypoint waypoint_of(const trace::Trace& trace, trace::ValueId value, std::string_view role = {});

Waypoint at_fault(Waypoint waypoint);
Waypoint dead_end(Waypoint waypoint);

}  // namespace whygrad::analysis
