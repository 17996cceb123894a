#pragma once

#include <string>
#include <vector>

#include "app/session/session.hpp"

// The saved traces of a run of several processes.
namespace whygrad::session {

// The traces directly in a folder, in order of name. Throws InputError if it cannot be listed.
std::vector<std::string> traces_in(const std::string& folder);

// Reads, diagnoses and merges them. `sources` is as for a Session. Throws InputError.
std::vector<analysis::Examination> examine_run(const std::vector<std::string>& paths, const Options& options,
                                               const edits::SourceReader& sources = {});

// Puts those that matter in order of rank, and keeps a finding that they share once.
void merge_processes(std::vector<analysis::Examination>& processes);

}  // namespace whygrad::session
