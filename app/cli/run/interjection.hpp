#pragma once

#include "app/cli/reporting.hpp"
#include "app/cli/run/certain_errors.hpp"

namespace whygrad::cli {

// Prints on standard error, in one write, while the job may be in the middle of a line such as a progress
// bar. `consequence` may be empty.
void interject(const Announcement& error, const std::string& consequence, Color color);

}  // namespace whygrad::cli
