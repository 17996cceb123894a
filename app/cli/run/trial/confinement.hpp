#pragma once

#include <map>
#include <string>

namespace whygrad::cli {

// The switches that keep experiment trackers from reporting a trial as a run.
std::map<std::string, std::string> trackers_off();

// For the process that is about to become a trial. It leaves the terminal, gets an empty input, and writes
// both outputs to a file. Where the kernel has Landlock, neither it nor any child can then write outside
// `folder` and the devices, or signal a process outside the trial. Throws std::system_error.
void confine(const std::string& folder, const std::string& output);

}  // namespace whygrad::cli
