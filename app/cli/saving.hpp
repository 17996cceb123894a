#pragma once

#include <map>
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

// In a folder: `rank-0.wgtrace` for the first run, and `rank-0.run-2.wgtrace` for the second.
std::string saved_name(const std::string& process, int run);

// The traces in a folder, by the number of their run.
std::map<int, std::vector<std::string>> saved_runs(const std::string& folder);

}  // namespace whygrad::cli
