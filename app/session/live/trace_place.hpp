#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace whygrad::session {

// Where the traces of one run are, while `whygrad run --save` moves them: a file becomes a folder when a
// second process appears, and one that grew beside an earlier trace takes its place at the end.
class TracePlace {
 public:
  // If a job is saving to `path`, the run is that job's, and not what an earlier one has left there.
  explicit TracePlace(std::string path);

  // The run's files now, in order of name. None for a moment while they move.
  std::vector<std::string> files();
  // A job that will save here has no trace yet, as of the last call of `files`.
  bool is_awaited() const { return search_ == Search::going_on; }
  // The file or the folder, as of the last call of `files`.
  const std::string& path() const { return path_; }

 private:
  enum class Search : std::uint8_t { found, going_on, in_vain };

  void search();
  void follow_move();

  std::string path_;
  Search search_ = Search::found;
  std::map<std::string, std::filesystem::file_time_type> earlier_;  // what was there when the search began
  std::filesystem::file_time_type last_seen_;  // an older file cannot be this one under another name
  bool was_claimed_ = false;
  std::optional<int> run_;  // in a folder: the latest when it was first looked at
};

// Whether `whygrad run` is writing this trace or one in this folder, or is about to.
bool has_running_job(const std::string& path);

}  // namespace whygrad::session
