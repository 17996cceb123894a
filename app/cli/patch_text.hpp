#pragma once

#include <string>
#include <vector>

#include "app/cli/reporting.hpp"
#include "app/session/files/changes.hpp"

namespace whygrad::cli {

struct FilePatch {
  std::vector<std::string> remarks;  // lines to stand above it
  session::FileChange change;
};

// Writes to standard output. On a terminal, or in colour, the patch is for reading: decoded, and with
// control characters made harmless. Otherwise it has the files' own bytes.
void print_patch(const std::vector<FilePatch>& files, Color color);

}  // namespace whygrad::cli
