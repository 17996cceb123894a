#pragma once

#include <string>
#include <vector>

#include "engine/edits/edit.hpp"
#include "engine/trace/limits.hpp"

// From edits to the user's files.
namespace whygrad::session {

struct FileAsRead {
  std::string name;  // as edits name it
  std::string path;  // where it lies; empty for standard input
  std::string bytes;
};

struct FileChange {
  std::string path;
  std::string before;
  std::string after;
};

// One for each file that the edits change, however many names it has among `files`. Throws InputError.
std::vector<FileChange> changes_of(const std::vector<FileAsRead>& files,
                                   const std::vector<edits::Edit>& edits, const trace::Limits& limits = {});

// Writes all of them or none, and each in one step. Throws OutputError if a file cannot be replaced, or no
// longer holds `before`.
void write_changes(const std::vector<FileChange>& changes);

}  // namespace whygrad::session
