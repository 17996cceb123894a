#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/session/files/changes.hpp"
#include "engine/edits/source_reader.hpp"
#include "engine/trace/trace.hpp"

// The files of a recorded program, for fixes to edit.
namespace whygrad::session {

// In site-packages, the standard library, or a cache of downloaded code.
bool is_installed_code(const std::string& path);

// Parses each when it is first asked for.
edits::SourceReader sources_in(std::vector<FileAsRead> files);

// A trace keeps only some lines of a file. For each name this reads the user's file that has all of those, in
// the first of the folders where there is one.
edits::SourceReader recorded_sources(const trace::Trace& trace, std::vector<std::string> folders);

}  // namespace whygrad::session
