#pragma once

#include <map>
#include <string>
#include <vector>

#include "app/cli/commands.hpp"
#include "app/cli/run/job.hpp"
#include "app/cli/run/recorder_folder.hpp"

// What the first run of a job and its trials share: how the recorders are started, and how their traces are
// read.
namespace whygrad::cli {

std::map<std::string, std::string> recorder_settings(const RunArguments& arguments,
                                                     const RecorderFolder& folder,
                                                     const RecorderOutput& output);

// Never empty. Each is named by its file.
std::vector<analysis::Examination> examine_recorded(const RecorderOutput& output,
                                                    const RunArguments& arguments, Ending ending,
                                                    const edits::SourceReader& sources);

// A recorder sees an exception, but not `sys.exit(1)`, a crash or a kill.
void note_unseen_failure(std::vector<analysis::Examination>& processes, Ending ending);

}  // namespace whygrad::cli
