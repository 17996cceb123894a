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

bool has_claimed_trace(const std::string& path) {
  const std::vector<std::string> files = traces_at(path);
  return std::any_of(files.begin(), files.end(), is_being_written);
}

// Wherever `--save PATH` may have put traces, each with the time of its last change.
std::map<std::string, std::filesystem::file_time_type> places_for(const std::string& path) {
  std::map<std::string, std::filesystem::file_time_type> places;
  const auto add = [&](const std::string& place) {
    std::error_code missing;
    if (const auto written = std::filesystem::last_write_time(place, missing); !missing)
      places.emplace(place, written);
  };
  add(path);
  add(path + ".ranks");
  std::error_code error;
  for (std::filesystem::directory_iterator entry(std::filesystem::path(path).parent_path(), error), end;
       !error && entry != end; entry.increment(error)) {
    // A sweep may save to `run-2.wgtrace` on purpose.
    if (without_number(entry->path()) == path && !is_announced(entry->path())) add(entry->path());
  }
  return places;
}

}  // namespace

TracePlace::TracePlace(std::string path) : path_(std::move(path)) {
  if (!is_announced(path_)) return;
  search_ = Search::going_on;
  earlier_ = places_for(path_);
}

// A short job may write its whole trace between two looks, so a change counts as well as a claim.
void TracePlace::search() {
  if (!is_announced(path_)) search_ = Search::in_vain;
  for (const auto& [place, written] : places_for(path_)) {
    const auto earlier = earlier_.find(place);
    if (earlier != earlier_.end() && earlier->second == written && !has_claimed_trace(place)) continue;
    path_ = place;
    search_ = Search::found;
    was_claimed_ = true;
    return;
  }
}

std::vector<std::string> TracePlace::files() {
  if (search_ == Search::going_on) search();
  if (search_ != Search::found) return {};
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
  if (has_claimed_trace(earlier + ".ranks")) {
    path_ = earlier + ".ranks";
  } else if (std::filesystem::last_write_time(earlier, missing) >= last_seen_ && !missing) {
    path_ = earlier;
  }
}

bool has_running_job(const std::string& path) { return is_announced(path) || has_claimed_trace(path); }

}  // namespace whygrad::session
