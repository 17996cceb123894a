#include "app/cli/run/trace_saver.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sstream>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "app/cli/reporting.hpp"
#include "app/cli/run/trace_beginning.hpp"
#include "app/cli/saving.hpp"
#include "app/session/live/growing_file.hpp"
#include "app/session/traces.hpp"
#include "viz/report/output_file.hpp"

namespace whygrad::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view rank_prefix = "rank-";

[[noreturn]] void fail_to_write(const std::string& path) {
  throw report::OutputError(fmt::format("cannot write `{}`: {}", path, std::strerror(errno)));
}

fs::file_type type_of(const fs::path& path) {
  std::error_code unknown;
  return fs::status(path, unknown).type();
}

bool is_taken(const fs::path& path) {
  std::error_code unknown;
  return fs::exists(fs::symlink_status(path, unknown));
}

// A pipe or a device gets the trace in one piece, at the end.
bool is_stream(const std::string& path) {
  if (path == "-" || path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/"))
    return true;
  std::error_code unknown;
  return fs::is_other(path, unknown);
}

// An empty file, as `mktemp` makes, holds nothing to lose.
bool is_placeholder(const std::string& path) {
  std::error_code unknown;
  return !fs::is_symlink(path, unknown) && fs::file_size(path, unknown) == 0 &&
         !session::is_being_written(path);
}

// False if the name is taken, also by another host at this very moment.
bool create_new(const std::string& path) {
  if (Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666))) return true;
  if (errno != EEXIST) fail_to_write(path);
  return false;
}

void remove_progress(const std::string& path) {
  if (!path.empty()) unlink(session::progress_path(path).c_str());
}

void append_rest(const std::string& source, const std::string& copy) {
  std::error_code missing;
  const std::uintmax_t copied = fs::file_size(copy, missing);
  if (!missing && copied >= fs::file_size(source, missing)) return;
  std::ifstream in(source, std::ios::binary);
  if (!in.seekg(missing ? 0 : static_cast<std::streamoff>(copied)) || in.peek() == EOF) return;
  std::ofstream out(copy, std::ios::binary | std::ios::app);
  for (char bytes[1 << 16]; out && in.read(bytes, sizeof bytes).gcount() > 0;) out.write(bytes, in.gcount());
  if (!out.flush()) fail_to_write(copy);
}

}  // namespace

TraceSaver::TraceSaver(std::string path, std::string recorded_folder)
    : path_(std::move(path)),
      recorded_folder_(std::move(recorded_folder)),
      announcement_(is_stream(path_) ? Descriptor() : session::announce_saving(path_)),
      journal_(memfd_create("saved traces", MFD_CLOEXEC)) {
  const std::string folder = type_of(path_) == fs::file_type::directory ? path_ : path_ + ".ranks";
  if (!is_taken(path_) || type_of(folder) != fs::file_type::directory) return;
  const std::map<int, std::vector<std::string>> runs = saved_runs(folder);
  if (runs.empty()) return;
  latest_earlier_run_ = runs.rbegin()->first;
  for (const std::string& file : runs.rbegin()->second)
    it_has_only_ranks_ &= fs::path(file).filename().string().starts_with(rank_prefix);
}

void TraceSaver::grow() {
  try {
    find_new_traces(false);
    if (copies_.empty() || (is_one_file() && is_stream(path_))) return;
    place();
    for (Copy& copy : copies_) grow(copy);
  } catch (const std::exception&) {
    // If it lasts, finishing meets the same fault and tells of it.
  }
}

// A recorder keeps its progress file up to date only while there is one, and we make one only for a follower.
void TraceSaver::grow(Copy& copy) {
  const bool is_followed = session::is_followed(copy.claim);
  // Read first, so that it is never ahead of the copy.
  const std::string progress = is_followed ? session::read_progress(copy.source) : "";
  append_rest(copy.source, copy.path);
  if (!is_followed) {
    remove_progress(copy.source);
    if (!std::exchange(copy.progress, "").empty()) remove_progress(copy.path);
  } else if (progress.empty()) {
    create_new(session::progress_path(copy.source));
  } else if (std::exchange(copy.progress, progress) != progress) {
    session::write_progress(copy.path, progress);
  }
}

void TraceSaver::find_new_traces(bool also_unreadable) {
  for (const std::string& source : session::traces_in(recorded_folder_)) {
    if (std::any_of(copies_.begin(), copies_.end(), [&](const Copy& copy) { return copy.source == source; }))
      continue;
    const std::optional<trace::Run> run = read_beginning(source);
    // A copy without a whole header would not open.
    if (!run && !also_unreadable) continue;
    copies_.push_back({source, run ? run->rank : std::nullopt});
    is_placed_ = false;
  }
}

bool TraceSaver::is_one_file() const {
  return copies_.size() <= 1 && !path_.ends_with('/') && type_of(path_) != fs::file_type::directory;
}

bool TraceSaver::is_ours(const std::string& path) const {
  return std::any_of(copies_.begin(), copies_.end(), [&](const Copy& copy) { return copy.path == path; });
}

void TraceSaver::place() {
  if (is_placed_ || copies_.empty()) return;
  is_one_file() ? place_as_file() : place_in_folder();
  for (Copy& copy : copies_) {
    if (!copy.claim) copy.claim = session::claim_for_writing(copy.path);
  }
  is_placed_ = true;
}

void TraceSaver::place_as_file() {
  Copy& copy = copies_.front();
  if (copy.path.empty() && is_placeholder(path_)) copy.path = path_;
  for (int number = 1; copy.path.empty(); ++number) {
    fs::path path = path_;
    if (number > 1)
      path.replace_filename(fmt::format("{}-{}{}", path.stem().string(), number, path.extension().string()));
    if (create_new(path)) copy.path = path;
  }
  write_journal("growing");
}

void TraceSaver::place_in_folder() {
  if (folder_.empty()) folder_ = make_folder();
  // The hosts of one job each bring ranks of their own, so those join the latest run if it lacks them.
  const bool all_ranked =
      std::all_of(copies_.begin(), copies_.end(), [](const Copy& copy) { return copy.rank; });
  const bool may_join = latest_earlier_run_ > 0 && it_has_only_ranks_ && all_ranked;
  const auto is_anothers = [&](const std::string& path) { return is_taken(path) && !is_ours(path); };
  for (int run = latest_earlier_run_ + (may_join ? 0 : 1);; ++run) {
    const std::vector<std::string> paths = paths_in(folder_, run);
    if (std::any_of(paths.begin(), paths.end(), is_anothers)) continue;
    for (std::size_t index = 0; index < paths.size(); ++index) {
      if (copies_[index].path != paths[index]) give_up(copies_[index]);
    }
    bool got_all = true;
    for (std::size_t index = 0; index < paths.size() && got_all; ++index) {
      Copy& copy = copies_[index];
      got_all = !copy.path.empty() || create_new(paths[index]);
      if (got_all) copy.path = paths[index];
      write_journal("growing");
    }
    if (got_all) return;
  }
}

std::string TraceSaver::make_folder() {
  // The first trace was the only one for a while.
  for (Copy& copy : copies_) {
    if (copy.path == path_) give_up(copy);
  }
  if (!is_stream(path_) && is_placeholder(path_)) unlink(path_.c_str());
  const bool is_in_the_way =
      is_stream(path_) || (is_taken(path_) && type_of(path_) != fs::file_type::directory);
  std::string folder = is_in_the_way ? path_ + ".ranks" : path_;
  std::error_code error;
  fs::create_directory(folder, error);
  if (error) throw report::OutputError(fmt::format("cannot create `{}`: {}", folder, error.message()));
  return folder;
}

std::vector<std::string> TraceSaver::paths_in(const std::string& folder, int run) const {
  std::map<std::string, int> uses;
  std::vector<std::string> paths;
  paths.reserve(copies_.size());
  for (const Copy& copy : copies_) {
    const std::string name = copy.rank ? fmt::format("{}{}", rank_prefix, *copy.rank) : "process";
    const int use = ++uses[name];
    paths.push_back(fs::path(folder) / saved_name(use > 1 ? fmt::format("{}-{}", name, use) : name, run));
  }
  return paths;
}

// The recorder's file still has it all.
void TraceSaver::give_up(Copy& copy) {
  if (!copy.path.empty()) unlink(copy.path.c_str());
  remove_progress(copy.path);
  copy.claim = Descriptor();
  copy.path.clear();
}

void TraceSaver::finish(report::Examinations processes, bool run_succeeded) {
  for (const Copy& copy : copies_) remove_progress(copy.path);
  find_new_traces(true);
  if (copies_.empty()) return finish_without_recording(*processes.front().trace);
  if (is_one_file() && is_stream(path_)) return save_trace(*processes.front().trace, path_);

  // A file that came after the analysis belongs to a process that the job left behind.
  const auto process_of = [&](const Copy& copy) {
    return std::find_if(processes.begin(), processes.end(),
                        [&](const analysis::Examination& process) { return process.name == copy.source; });
  };
  for (Copy& copy : copies_) {
    if (process_of(copy) != processes.end()) copy.rank = process_of(copy)->trace->run.rank;
  }
  is_placed_ = false;
  try {
    place();
    for (const Copy& copy : copies_) append_rest(copy.source, copy.path);
    session::withdraw(announcement_);
    // The copies are complete, and must not be added to once they are written anew.
    write_journal("finished");
    // The examined trace also has the probes, and a failure that only the command saw.
    for (Copy& copy : copies_) {
      if (process_of(copy) == processes.end()) continue;
      const bool replaces =
          is_one_file() && copy.path != path_ && run_succeeded && !session::is_being_written(path_);
      save_trace(*process_of(copy)->trace, replaces ? path_ : copy.path);
      if (!replaces) continue;
      give_up(copy);
      copy.path = path_;
    }
  } catch (const report::OutputError&) {
    std::error_code missing;
    for (Copy& copy : copies_) {
      if (fs::file_size(copy.path, missing) == 0) give_up(copy);
    }
    throw;
  }
  tell_places();
}

// The trace only tells how the command failed. That is worth a name that is free, but no place among real
// ones.
void TraceSaver::finish_without_recording(const trace::Trace& trace) {
  std::error_code unknown;
  if (is_one_file() && (is_stream(path_) || !is_taken(path_) || fs::file_size(path_, unknown) == 0))
    return save_trace(trace, path_);
  tell(fmt::format("there is no trace to save, so `{}` stays as it was", path_));
}

void TraceSaver::finish_unread() {
  for (const Copy& copy : copies_) remove_progress(copy.path);
  find_new_traces(true);
  if (copies_.size() == 1 && is_stream(path_)) {
    std::ostringstream bytes;
    bytes << std::ifstream(copies_.front().source, std::ios::binary).rdbuf();
    return report::write_file(path_, bytes.view());
  }
  place();
  for (const Copy& copy : copies_) append_rest(copy.source, copy.path);
  session::withdraw(announcement_);
  tell_places();
}

void TraceSaver::write_journal(std::string_view state) const {
  std::ostringstream out;
  out << state << ' ' << std::quoted(folder_) << ' ' << copies_.size();
  for (const Copy& copy : copies_)
    out << ' ' << std::quoted(copy.source) << ' ' << copy.rank.value_or(-1) << ' ' << std::quoted(copy.path);
  if (pwrite(journal_.get(), out.view().data(), out.view().size(), 0) < 0) fail_to_write(path_);
}

void TraceSaver::finish_for_killed_parent() {
  std::ifstream in(fmt::format("/proc/self/fd/{}", journal_.get()));
  std::string state;
  std::size_t count = 0;
  if (in >> state && state != "growing") return;
  in >> std::quoted(folder_) >> count;
  copies_.resize(count);
  for (Copy& copy : copies_) {
    int rank = -1;
    in >> std::quoted(copy.source) >> rank >> std::quoted(copy.path);
    if (rank >= 0) copy.rank = rank;
  }
  grow();
  for (const Copy& copy : copies_) remove_progress(copy.path);
  tell_places();
}

void TraceSaver::tell_places() const {
  if (copies_.empty() || copies_.front().path.empty()) return;
  const std::string& first = copies_.front().path;
  if (is_one_file()) {
    const std::string reason = first == path_ ? "" : fmt::format(", and `{}` stays as it was", path_);
    return tell(fmt::format("the trace is in `{}`{}", first, reason));
  }
  const std::string reason = folder_ == path_ ? "" : fmt::format(", since `{}` is a file", path_);
  if (copies_.size() == 1) return tell(fmt::format("the trace is in `{}`", first));
  tell(fmt::format("the traces are `{}` and {} more beside it{}", first, copies_.size() - 1, reason));
}

}  // namespace whygrad::cli
