#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace whygrad::session {

// Where the traces of one run are, while `whygrad run --save` moves them: a file becomes a folder when a
// second process appears, and one that grew beside an earlier trace takes its place at the end.
class TracePlace {
 public:
  explicit TracePlace(std::string path) : path_(std::move(path)) {}

  // The run's files now, in order of name. None for a moment while they move.
  std::vector<std::string> files();
  // The file or the folder, as of the last call of `files`.
  const std::string& path() const { return path_; }

 private:
  void follow_move();

  std::string path_;
  std::filesystem::file_time_type last_seen_;  // an older file cannot be this one under another name
  bool was_claimed_ = false;
  std::optional<int> run_;  // in a folder: the latest when it was first looked at
};

// Whether `whygrad run` is writing this trace, or one in this folder.
bool has_running_job(const std::string& path);

}  // namespace whygrad::session
