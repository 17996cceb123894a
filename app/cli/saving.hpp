#pragma once

#include <string>
#include <vector>

#include "viz/report/report.hpp"

// Where `--save` puts traces. All of these throw OutputError or InputError.
namespace whygrad::cli {

// Fails before a long run rather than after it, if the report or the trace cannot be written or would replace
// the other or one of `inputs`. Those may hold words that name no file.
void check_destinations(const std::string& output, const std::string& save,
                        const std::vector<std::string>& inputs);

void save_trace(const trace::Trace& trace, const std::string& path);

// One trace becomes the file `path`. Several go into the folder `path`, named by rank, as does one if that
// folder exists or is spelt with a final slash.
void save_traces(report::Examinations processes, const std::string& path);

// The same for files that could not be read, so that the run is not lost with them.
void save_unread(const std::vector<std::string>& files, const std::string& path);

}  // namespace whygrad::cli
