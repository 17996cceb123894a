#pragma once

#include <string>
#include <vector>

#include "app/cli/run/lasting_cut.hpp"

namespace whygrad::cli {

// What is said of an error while the job runs. It keeps no trace alive.
struct Announcement {
  std::string rule;
  std::string message;
  std::string place;
  std::vector<std::string> sources;
  bool has_origin = false;  // an op is to blame
};

// The errors of a run so far that no later step can take back.
//
// What has happened stays true: a gradient was not finite, or a query raised. That a source has had no
// gradient may only mean "not yet", as for an expert, a second head or a generator. It is certain only if a
// whole step has ended without one, a cut is to blame, and the program has no way around that cut.
std::vector<Announcement> certain_errors(const analysis::Examination& so_far, const SourceReader& read);

}  // namespace whygrad::cli
