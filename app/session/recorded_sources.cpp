#include "app/session/recorded_sources.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>

#include "app/session/session.hpp"
#include "engine/edits/source.hpp"
#include "engine/trace/text.hpp"
#include "importers/dsl/decode.hpp"

namespace whygrad::session {
namespace {

using KeptLines = std::vector<std::string>;

template <typename Find>
edits::SourceReader parsing_once(Find find) {
  auto known = std::make_shared<std::map<std::string, std::unique_ptr<edits::Source>>>();
  return [known, find = std::move(find)](const std::string& name) -> const edits::Source* {
    const auto [entry, is_new] = known->try_emplace(name);
    if (!is_new) return entry->second.get();
    try {
      if (const std::optional<FileAsRead> file = find(name)) {
        const std::string text = dsl::decode(file->bytes);
        entry->second = edits::Source::parse(name, text, text);
      }
    } catch (const trace::InputError&) {
      return nullptr;  // it is no text
    }
    return entry->second.get();
  };
}

// A recorder drops comments, puts an ignore directive in its own spelling, and writes `*` for each character
// of a string, which may have begun on an earlier line.
bool is_kept_as(std::string_view line, std::string_view kept) {
  if (const std::size_t comment = kept.rfind("  #");
      comment != std::string_view::npos && kept.find("whygrad", comment) != std::string_view::npos)
    kept = kept.substr(0, comment);
  bool may_be_blanked = kept.starts_with('*');
  for (const char character : kept) {
    if (line.empty() || (line.front() != character && !(character == '*' && may_be_blanked))) return false;
    line.remove_prefix(1);
    while (character == '*' && !line.empty() && (line.front() & 0xC0) == 0x80) line.remove_prefix(1);
    may_be_blanked |= character == '"' || character == '\'';
  }
  const std::size_t rest = line.find_first_not_of(" \t\f");
  return rest == std::string_view::npos || line[rest] == '#';
}

bool has_kept_lines(const std::string& bytes, const KeptLines& kept) {
  const std::string text = dsl::decode(bytes);
  const auto lines = trace::split_lines(text);
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (!kept[i].empty() && (i >= lines.size() || !is_kept_as(lines[i], kept[i]))) return false;
  }
  return std::any_of(kept.begin(), kept.end(), [](const std::string& line) { return !line.empty(); });
}

std::optional<FileAsRead> agreeing_file(const std::string& name, const KeptLines& kept,
                                        const std::vector<std::string>& folders) {
  namespace fs = std::filesystem;
  for (const std::string& folder : folders) {
    std::error_code missing;
    const fs::path path = fs::canonical(fs::path(folder) / name, missing);
    if (missing || !fs::is_regular_file(path, missing) || is_installed_code(path)) continue;
    try {
      FileAsRead file{name, path, read_input(path).bytes};
      if (has_kept_lines(file.bytes, kept)) return file;
    } catch (const trace::InputError&) {
      continue;  // unreadable, or no text
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_installed_code(const std::string& path) {
  std::string parent;
  for (const std::filesystem::path& part : std::filesystem::path(path)) {
    const std::string name = part.string();
    for (const char* folder : {"site-packages", "dist-packages", "transformers_modules", "datasets_modules",
                               "diffusers_modules"}) {
      if (name == folder) return true;
    }
    if (parent.starts_with("lib") && name.starts_with("python3.")) return true;
    if ((parent == "torch" && name == "hub") || (parent == "huggingface" && name == "hub")) return true;
    parent = name;
  }
  return false;
}

edits::SourceReader sources_in(std::vector<FileAsRead> files) {
  return parsing_once([files = std::move(files)](const std::string& name) -> std::optional<FileAsRead> {
    const auto found = std::ranges::find(files, name, &FileAsRead::name);
    return found != files.end() ? std::optional(*found) : std::nullopt;
  });
}

edits::SourceReader recorded_sources(const trace::Trace& trace, std::vector<std::string> folders) {
  std::map<std::string, KeptLines> kept;
  for (const trace::SourceFile& file : trace.files) kept[trace.text(file.path)] = file.lines;
  return parsing_once([kept = std::move(kept), folders = std::move(folders)](const std::string& name) {
    const auto found = kept.find(name);
    return found != kept.end() ? agreeing_file(name, found->second, folders) : std::nullopt;
  });
}

}  // namespace whygrad::session
