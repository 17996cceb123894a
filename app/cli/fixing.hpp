#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "app/cli/reporting.hpp"
#include "app/session/files/changes.hpp"

// What `check` and `run` do with the fixes that were proved.
namespace whygrad::cli {

enum class Fixing : std::uint8_t {
  none,
  diff,  // print them as a patch
  fix,   // write them to the files
};

struct TriedFixes {
  std::vector<analysis::Examination> examinations;  // of the text as it was. Each first proved fix counts
  std::vector<analysis::Examination> after;         // of the programs that were edited, with all those fixes
  std::vector<session::FileAsRead> files;           // what the fixes were tried on
  std::map<std::string, analysis::Fix> refuted;     // as in Repair
};

// Takes the place of `emit_report`, and returns the exit status.
int emit_with_fixes(TriedFixes tried, Fixing fixing, const ReportSettings& settings,
                    const trace::Limits& limits = {});

}  // namespace whygrad::cli
