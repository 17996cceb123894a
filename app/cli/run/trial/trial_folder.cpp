#include "app/cli/run/trial/trial_folder.hpp"

#include <chrono>
#include <cstdlib>

#include <fmt/core.h>
#include <sys/statvfs.h>

#include "app/overlay/layout.hpp"
#include "engine/trace/input_error.hpp"

namespace whygrad {
std::map<std::string_view, std::string_view> overlay_files();
}  // namespace whygrad

namespace whygrad::cli {
namespace {

namespace fs = std::filesystem;

// Where the loader cannot load a library, it warns and runs the program without it.
void require_loadable(const fs::path& folder) {
  struct statvfs status {};
  const bool forbids_code = statvfs(folder.c_str(), &status) == 0 && (status.f_flag & ST_NOEXEC) != 0;
  if (!forbids_code && folder.string().find_first_of(" :$") == std::string::npos) return;
  throw trace::InputError(fmt::format(
      "a trial must load a library from `{}`; set TMPDIR to a folder {}", folder.parent_path().string(),
      forbids_code ? "that is not mounted `noexec`" : "with no space, `:` or `$` in its path"));
}

}  // namespace

TrialFolder::TrialFolder(const RecorderFolder& run) : root_(fs::canonical(run.root()) / "trial") {
  require_loadable(root_.parent_path());
  create_file(root_ / overlay::library_name, overlay_files().begin()->second);
  create_file(copy_of(sign()), "");
  fs::create_directory(root_ / overlay::shared_memory_notes_name);
  recorded().create();
}

void TrialFolder::discard() const {
  std::error_code error;
  std::error_code ignored;
  for (fs::directory_iterator note(root_ / overlay::shared_memory_notes_name, error), end;
       !error && note != end; note.increment(error))
    fs::remove(overlay::shared_memory_folder / note->path().filename(), ignored);
  // A job may have made a folder read-only.
  for (fs::recursive_directory_iterator entry(root_, error), end; !error && entry != end;
       entry.increment(error)) {
    if (fs::is_directory(entry->symlink_status(ignored)))
      fs::permissions(entry->path(), fs::perms::owner_all, fs::perm_options::add, ignored);
  }
  fs::remove_all(root_, ignored);
}

fs::path TrialFolder::copy_of(const fs::path& path) const {
  return root_ / overlay::copies_name / path.relative_path();
}

void TrialFolder::replace(const fs::path& file, std::string_view bytes) const {
  create_file(copy_of(file), bytes);
  std::error_code error;
  if (const fs::file_status real = fs::status(file, error); !error)
    fs::permissions(copy_of(file), real.permissions() | fs::perms::owner_write, error);
  // Python trusts compiled code if the source has the same size and second, and one kind of it always.
  if (const fs::file_time_type saved = fs::last_write_time(file, error); !error)
    fs::last_write_time(copy_of(file), saved + std::chrono::seconds(1), error);
  const std::string prefix = file.stem().string() + ".";
  for (fs::directory_iterator cached(file.parent_path() / "__pycache__", error), end; !error && cached != end;
       cached.increment(error)) {
    if (cached->path().filename().string().starts_with(prefix)) hide(cached->path());
  }
}

void TrialFolder::hide(const fs::path& path) const {
  const fs::path origins = copy_of(path.parent_path()) / overlay::origins_name;
  std::error_code error;
  fs::create_directories(origins, error);
  if (!error) fs::create_symlink(overlay::no_origin, origins / path.filename(), error);
  if (error && error != std::errc::file_exists)
    throw trace::InputError(fmt::format("cannot create `{}`: {}", origins.string(), error.message()));
}

std::map<std::string, std::string> TrialFolder::environment() const {
  const std::string ours = root_ / overlay::library_name;
  const char* inherited = std::getenv("LD_PRELOAD");
  return {{"LD_PRELOAD",
           inherited != nullptr && *inherited != '\0' ? fmt::format("{}:{}", inherited, ours) : ours},
          {"WHYGRAD_OVERLAY_SIGN", sign()}};
}

void TrialFolder::require_all_copies() const {
  std::error_code none;
  const fs::path file = fs::read_symlink(root_ / overlay::too_large_name, none);
  if (none) return;
  throw trace::InputError(fmt::format(
      "the job opens `{}` for writing, and it is too large for a trial to copy; open it only for reading, or "
      "raise {} and give TMPDIR the room",
      file.string(), overlay::copy_limit_variable));
}

}  // namespace whygrad::cli
