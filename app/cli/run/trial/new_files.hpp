#pragma once

#include <filesystem>
#include <vector>

#include "app/cli/run/command_line.hpp"
#include "app/cli/run/trial/first_run.hpp"

namespace whygrad::cli {

using Paths = std::vector<std::filesystem::path>;

// A trial should find the files as the first run did, or it may resume from that run's checkpoint, or refuse
// its output folder. These are the sets of new files to hide from it, in the order in which to try them:
//
// 1. those made once training had begun, which spares downloads and caches;
// 2. all that were made during the first run;
// 3. none, as one of them may have been the user's doing.
//
// No two are the same. They are sought below the working folder and the folders that the command names.
std::vector<Paths> new_files_to_hide(const FirstRun& first, const Command& command);

}  // namespace whygrad::cli
