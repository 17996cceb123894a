#include "app/cli/run/trial/new_files.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include <fcntl.h>
#include <sys/stat.h>

namespace whygrad::cli {
namespace {

namespace fs = std::filesystem;

// Nothing on a file system that does not keep it.
std::optional<WallTime> birth_of(const fs::path& path) {
  struct statx status {};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) != 0 ||
      (status.stx_mask & STATX_BTIME) == 0)
    return std::nullopt;
  return WallTime(std::chrono::seconds(status.stx_btime.tv_sec) +
                  std::chrono::nanoseconds(status.stx_btime.tv_nsec));
}

std::set<fs::path> folders_named_by(const Command& command) {
  std::error_code missing;
  std::set<fs::path> folders{fs::current_path(missing)};
  for (const std::string& word : command) {
    const fs::path folder = fs::canonical(word.substr(word.find('=') + 1), missing);
    if (!missing && fs::is_directory(folder, missing)) folders.insert(folder);
  }
  return folders;
}

// An editor saves a file by making a new one, and so does git.
bool may_be_output(const fs::path& path) {
  return path.extension() != ".py" && path.filename() != "__pycache__" && path.filename() != ".git";
}

// Breadth first, and only the start of a large folder, so that a data set does not use up the search.
Paths born_between(const std::set<fs::path>& folders, WallTime from, WallTime to) {
  constexpr int most_entries = 20'000;
  constexpr int most_in_folder = 2'000;
  std::set<fs::path> born;
  std::deque<fs::path> pending(folders.begin(), folders.end());
  std::set<fs::path> known = folders;
  const auto is_new = [&](const fs::path& path) {
    const std::optional<WallTime> birth = birth_of(path);
    return birth && from <= *birth && *birth <= to;
  };
  std::ranges::copy_if(folders, std::inserter(born, born.end()), is_new);
  for (int seen = 0; !pending.empty() && seen < most_entries; pending.pop_front()) {
    std::error_code error;
    std::error_code ignored;
    const int limit = seen + most_in_folder;
    for (fs::directory_iterator entry(pending.front(), error), end; !error && entry != end && ++seen < limit;
         entry.increment(error)) {
      const fs::path& path = entry->path();
      if (!may_be_output(path)) continue;
      if (is_new(path)) {
        born.insert(path);
      } else if (entry->is_directory(ignored)) {
        // On a cluster, the output folder is often a link to another disk.
        const fs::path folder = entry->is_symlink(ignored) ? fs::canonical(path, ignored) : path;
        if (!folder.empty() && known.insert(folder).second) pending.push_back(folder);
      }
    }
  }
  return {born.begin(), born.end()};
}

}  // namespace

std::vector<Paths> new_files_to_hide(const FirstRun& first, const Command& command) {
  // The kernel stamps files by a clock that lags up to this much.
  constexpr std::chrono::milliseconds tick(10);
  const std::set<fs::path> folders = folders_named_by(command);
  std::vector<Paths> choices{born_between(folders, first.began_to_train() - tick, first.ended()),
                             born_between(folders, first.began(), first.ended())};
  if (choices.front() == choices.back()) choices.pop_back();
  if (!choices.front().empty()) choices.emplace_back();
  return choices;
}

}  // namespace whygrad::cli
