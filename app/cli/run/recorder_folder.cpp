#include "app/cli/run/recorder_folder.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string_view>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "engine/trace/input_error.hpp"

namespace whygrad {
std::map<std::string_view, std::string_view> recorder_files();
std::map<std::string_view, std::string_view> signal_receipt_files();
}  // namespace whygrad

namespace whygrad::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* folder_prefix = "whygrad-";
constexpr const char* lock_name = "in-use";

[[noreturn]] void fail_to_create(const std::string& what, const std::string& reason) {
  throw trace::InputError(fmt::format("cannot create {}: {}", what, reason), {},
                          "set TMPDIR to a folder with free space");
}

fs::path temporary_folder() {
  // An empty TMPDIR means none to the shell and to Python, and an error to the standard library.
  if (const char* named = std::getenv("TMPDIR"); named != nullptr && *named == '\0') return P_tmpdir;
  std::error_code error;
  const fs::path folder = fs::temp_directory_path(error);
  if (error) fail_to_create("a temporary folder", error.message());
  return fs::absolute(folder);
}

std::string first_line(const fs::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

// Hosts may share a folder without sharing its locks, so a lock counts only under the kernel that took it.
std::string boot_id() { return first_line("/proc/sys/kernel/random/boot_id"); }

void remove_abandoned_folders(const fs::path& parent) {
  const std::string this_boot = boot_id();
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; !error && entry != end; entry.increment(error)) {
    const fs::path& folder = entry->path();
    struct stat status {};
    if (!folder.filename().string().starts_with(folder_prefix) || lstat(folder.c_str(), &status) != 0 ||
        !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
      continue;
    if (this_boot.empty() || first_line(folder / lock_name) != this_boot) continue;
    const Descriptor lock(open((folder / lock_name).c_str(), O_RDWR | O_CLOEXEC));
    std::error_code ignored;
    if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) fs::remove_all(folder, ignored);
  }
}

}  // namespace

void create_file(const fs::path& path, std::string_view bytes) {
  std::error_code told_below;
  fs::create_directories(path.parent_path(), told_below);
  if (!(std::ofstream(path, std::ios::binary) << bytes << std::flush))
    fail_to_create(fmt::format("`{}`", path.string()), std::strerror(errno));
}

void RecorderOutput::create() const {
  fs::create_directory(traces());
  fs::create_directory(notes());
}

std::string RecorderOutput::write_error() const {
  constexpr std::size_t small_trace = 1 << 14;
  std::ofstream probe(root / "traces" / "probe", std::ios::binary);
  return probe << std::string(small_trace, ' ') << std::flush ? "" : std::strerror(errno);
}

RecorderFolder::RecorderFolder() {
  const fs::path parent = temporary_folder();
  remove_abandoned_folders(parent);
  std::string path = parent / fmt::format("{}XXXXXX", folder_prefix);
  if (mkdtemp(path.data()) == nullptr)
    fail_to_create(fmt::format("a folder in `{}`", parent.string()), std::strerror(errno));
  root_ = path;
  try {
    unpack();
  } catch (...) {
    remove();
    throw;
  }
}

bool RecorderFolder::lies_within(const fs::path& real_path) const {
  return (fs::canonical(root_) / "").string().starts_with((real_path / "").string());
}

std::string RecorderFolder::python_path() const {
  const std::string ours = fmt::format("{0}/signal_receipts:{0}/whygrad/_bootstrap", root_.string());
  const char* inherited = std::getenv("PYTHONPATH");
  return inherited && *inherited ? fmt::format("{}:{}", ours, inherited) : ours;
}

void RecorderFolder::unpack() {
  lock_ = Descriptor(open((root_ / lock_name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) create_file(root_ / lock_name, boot_id());
  for (const auto& files : {recorder_files(), signal_receipt_files()}) {
    for (const auto& [name, bytes] : files) create_file(root_ / name, bytes);
  }
  recorded().create();
}

void RecorderFolder::remove() const {
  // The lock's file goes last, so that the next run still knows the folder if this one is killed half-way.
  std::error_code ignored;
  for (const char* part : {"trial", "traces", "notes", "whygrad", ""}) fs::remove_all(root_ / part, ignored);
}

}  // namespace whygrad::cli
