#pragma once

#include <string>
#include <vector>

#include "app/session/runs.hpp"
#include "viz/report/report.hpp"

// Where `--save` puts traces. All of these throw OutputError or InputError.
namespace whygrad::cli {

// Fails before a long run rather than after it, if the report or the trace cannot be written or would replace
// the other or one of `inputs`. Those may hold words that name no file.
void check_destinations(const std::string& output, const std::string& save,
                        const std::vector<std::string>& inputs);

void save_trace(const trace::Trace& trace, const std::string& path);

using session::saved_name;
using session::saved_runs;

}  // namespace whygrad::cli
