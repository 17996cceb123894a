#pragma once

#include <map>
#include <string>
#include <vector>

#include "app/session/session.hpp"
#include "engine/analysis/compare/comparison.hpp"

// The runs that `--save` leaves in a folder, and any input as one run.
namespace whygrad::session {

// In a folder: `rank-0.wgtrace` for the first run, and `rank-0.run-2.wgtrace` for the second.
std::string saved_name(const std::string& process, int run);

// The traces in a folder, by the number of their run.
std::map<int, std::vector<std::string>> saved_runs(const std::string& folder);

// A model, a trace, or the latest run in a folder. Throws InputError.
compare::ComparedRun run_to_compare(const std::string& path, const Options& options);

}  // namespace whygrad::session
