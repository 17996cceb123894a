#include "app/session/files/changes.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <list>
#include <map>

#include <fmt/core.h>
#include <unistd.h>

#include "app/session/files/edited_bytes.hpp"
#include "viz/report/output_file.hpp"

namespace whygrad::session {
namespace {

using report::OutputError;

void refuse_if_changed(const FileChange& change) {
  std::error_code missing;
  if (!std::filesystem::is_regular_file(change.path, missing))
    throw OutputError(fmt::format("`{}` was moved or removed after it was read", change.path));
  std::string now(change.before.size() + 1, '\0');
  std::ifstream file(change.path, std::ios::binary);
  now.resize(static_cast<std::size_t>(file.read(now.data(), std::ssize(now)).gcount()));
  if (now != change.before) throw OutputError(fmt::format("`{}` has changed since it was read", change.path));
}

// A file that nobody may write is meant to stay, also where root could write it.
void refuse_if_read_only(const std::string& path) {
  namespace fs = std::filesystem;
  constexpr fs::perms writable = fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  std::error_code missing;
  if ((fs::status(path, missing).permissions() & writable) == fs::perms::none)
    throw OutputError(fmt::format("`{}` is read-only", path));
  if (::access(fs::canonical(path, missing).parent_path().c_str(), W_OK) != 0)
    throw OutputError(
        fmt::format("`{}` cannot be replaced in one step, since its folder is read-only", path));
}

}  // namespace

std::vector<FileChange> changes_of(const std::vector<FileAsRead>& files,
                                   const std::vector<edits::Edit>& edits, const trace::Limits& limits) {
  for (const edits::Edit& edit : edits) {
    if (std::ranges::none_of(files, [&](const FileAsRead& file) { return is_edit_of(edit, file.name); }))
      throw trace::InputError(fmt::format("cannot edit `{}`: it was not read", edit.file));
  }
  std::vector<FileChange> changes;
  std::map<std::filesystem::path, std::size_t> positions;
  for (const FileAsRead& file : files) {
    std::string after = edited_bytes({file.name, file.bytes}, edits, limits);
    if (after == file.bytes) continue;
    std::error_code unknown;
    const std::filesystem::path place = std::filesystem::canonical(file.path, unknown);
    const auto [known, is_new] =
        positions.try_emplace(place.empty() ? file.name : place.string(), changes.size());
    if (is_new) {
      changes.push_back({file.path, file.bytes, std::move(after)});
    } else if (const FileChange& other = changes[known->second]; other.after != after) {
      throw trace::InputError(
          fmt::format("`{}` and `{}` are one file, and their fixes differ", other.path, file.path));
    }
  }
  return changes;
}

void write_changes(const std::vector<FileChange>& changes) {
  for (const FileChange& change : changes) {
    refuse_if_changed(change);
    refuse_if_read_only(change.path);
  }
  std::list<report::Replacement> replacements;
  for (const FileChange& change : changes) replacements.emplace_back(change.path, change.after);
  // Syncing may have taken a while, and an editor may have saved meanwhile.
  for (const FileChange& change : changes) refuse_if_changed(change);

  const report::SignalsHeld until_all_are_written;
  std::size_t written = 0;
  try {
    for (report::Replacement& replacement : replacements) {
      replacement.commit();
      ++written;
    }
  } catch (const OutputError&) {
    while (written-- > 0) report::write_file(changes[written].path, changes[written].before);
    throw;
  }
}

}  // namespace whygrad::session
