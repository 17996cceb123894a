#pragma once

#include <map>
#include <string>
#include <vector>

#include "app/session/files/changes.hpp"
#include "engine/analysis/diagnosis.hpp"

// What `whygrad run --proofs FOLDER` leaves for the window that started it. Only the same version reads it.
namespace whygrad::session {

struct TriedFixes {
  std::map<std::string, std::vector<analysis::Fix>>
      by_fingerprint;             // of every finding; the proved ones first
  std::vector<FileAsRead> files;  // the very bytes that the edits are of
};

TriedFixes tried_fixes_of(const std::vector<analysis::Examination>& processes, std::vector<FileAsRead> files);

// Throws OutputError.
void write_tried_fixes(const std::string& folder, const TriedFixes& tried);
// Throws InputError.
TriedFixes read_tried_fixes(const std::string& folder);

// Where the trace of the trial lies that proved one of a finding's fixes.
std::string proof_trace_path(const std::string& folder, const std::string& fingerprint, std::size_t fix);

}  // namespace whygrad::session
