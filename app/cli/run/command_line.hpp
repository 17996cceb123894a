#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sys/types.h>

#include "viz/report/report.hpp"

// What whygrad takes from the job's command line. Any word of it may be a secret.
namespace whygrad::cli {

using Command = std::vector<std::string>;

// The script, or else the program's name. It is all of the command that a report may hold.
std::string run_name(const Command& command, report::Examinations processes = {});

// The text of a file that a recorder names relative to one of these processes, or of the `-c` argument.
std::optional<std::string> read_source(const std::string& path, const Command& command,
                                       const std::set<pid_t>& processes);

// The command that would record the steps that a finding asks for, quoted for a shell. Empty if none asks.
std::string command_for_missing_steps(const Command& command, report::Examinations processes);

}  // namespace whygrad::cli
