#include "app/cli/run/notes.hpp"

#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <set>

#include "app/session/recorded_sources.hpp"

namespace whygrad::cli {
namespace {

std::set<std::filesystem::path> notes_of_kind(const std::string& folder, std::string_view extension) {
  std::set<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().extension() == extension) paths.insert(entry->path());
  }
  return paths;
}

}  // namespace

LoadedFiles read_loaded_files(const std::string& notes) {
  std::map<std::string, session::FileAsRead> by_name;
  std::set<std::string> changed;
  std::set<std::string> ambiguous;  // processes in different folders gave two files one name
  for (const std::filesystem::path& path : notes_of_kind(notes, ".loaded")) {
    std::ifstream note(path, std::ios::binary);
    session::FileAsRead file;
    std::getline(std::getline(note, file.name, '\0'), file.path, '\0');
    const bool is_known = note.get() == '=';
    file.bytes.assign(std::istreambuf_iterator<char>(note), {});
    const session::FileAsRead& first = by_name.try_emplace(file.name, file).first->second;
    if (first.path != file.path) ambiguous.insert(file.name);
    if (!is_known || first.bytes != file.bytes) changed.insert(file.name);
  }
  LoadedFiles loaded;
  for (auto& [name, file] : by_name) {
    if (ambiguous.contains(name) || session::is_installed_code(file.path)) continue;
    (changed.contains(name) ? loaded.changed : loaded.files).push_back(std::move(file));
  }
  return loaded;
}

Milestones read_milestones(const std::string& notes) {
  Milestones processes;
  for (const std::filesystem::path& path : notes_of_kind(notes, ".milestones")) {
    std::ifstream note(path);
    std::vector<Milestone> milestones;
    std::string kind;
    std::int64_t time = 0;
    for (Milestone next; note >> kind >> next.step >> next.queries >> next.updates >> time;) {
      next.is_end = kind == "end";
      next.time = WallTime(std::chrono::nanoseconds(time));
      milestones.push_back(next);
    }
    if (!milestones.empty() && milestones.back().queries > 0) processes.push_back(std::move(milestones));
  }
  return processes;
}

bool has_trained_enough(const std::string& notes) { return std::ifstream(notes + "/over").is_open(); }

}  // namespace whygrad::cli
