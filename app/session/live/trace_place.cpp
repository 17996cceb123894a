#include "app/session/live/trace_place.hpp"

#include <algorithm>
#include <filesystem>

#include "app/session/live/growing_file.hpp"
#include "app/session/runs.hpp"
#include "app/session/traces.hpp"

namespace whygrad::session {
namespace {

std::vector<std::string> traces_at(const std::string& path) {
  std::error_code missing;
  if (std::filesystem::is_regular_file(path, missing)) return {path};
  try {
    return traces_in(path);
  } catch (const trace::InputError&) {
    return {};
  }
}

// `run.wgtrace` for `run-2.wgtrace`; empty if the name has no number.
std::string without_number(std::filesystem::path file) {
  const std::string stem = file.stem();
  const std::size_t dash = stem.find_last_not_of("0123456789");
  if (dash == std::string::npos || dash + 1 == stem.size() || stem[dash] != '-') return "";
  return file.replace_filename(stem.substr(0, dash) + file.extension().string());
}

}  // namespace

std::vector<std::string> TracePlace::files() {
  std::error_code missing;
  if (const auto written = std::filesystem::last_write_time(path_, missing); !missing) last_seen_ = written;
  if (missing && was_claimed_) follow_move();
  if (!std::filesystem::is_directory(path_, missing)) {
    was_claimed_ |= is_being_written(path_);
    return traces_at(path_);
  }
  try {
    std::map<int, std::vector<std::string>> runs = saved_runs(path_);
    if (!run_ && !runs.empty()) run_ = runs.rbegin()->first;
    return runs[run_.value_or(0)];
  } catch (const trace::InputError&) {
    return {};
  }
}

void TracePlace::follow_move() {
  const std::filesystem::path gone = path_;
  std::error_code missing;
  // In a folder, a process is named by its rank once that is known.
  if (gone.filename().string().starts_with("process")) {
    path_ = gone.parent_path();
    return;
  }
  const std::string earlier = without_number(gone);
  if (earlier.empty()) return;
  if (has_running_job(earlier + ".ranks")) {
    path_ = earlier + ".ranks";
  } else if (std::filesystem::last_write_time(earlier, missing) >= last_seen_ && !missing) {
    path_ = earlier;
  }
}

bool has_running_job(const std::string& path) {
  const std::vector<std::string> files = traces_at(path);
  return std::any_of(files.begin(), files.end(), is_being_written);
}

}  // namespace whygrad::session
