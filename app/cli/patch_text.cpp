#include "app/cli/patch_text.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>

#include <fmt/core.h>
#include <unistd.h>

#include "engine/edits/patch.hpp"
#include "engine/trace/text.hpp"
#include "importers/dsl/decode.hpp"
#include "viz/report/output_file.hpp"
#include "viz/report/terminal.hpp"

namespace whygrad::cli {
namespace {

namespace fs = std::filesystem;

// git patches no file through a symbolic link. Standard input gets a name that `patch FILE` passes over.
fs::path real_place(const std::string& path) {
  return fs::weakly_canonical(fs::absolute(path.empty() ? "stdin" : path));
}

std::optional<fs::path> top_of_repository(fs::path folder) {
  std::error_code missing;
  for (; !fs::exists(folder / ".git", missing); folder = folder.parent_path()) {
    if (!folder.has_relative_path()) return std::nullopt;
  }
  return folder;
}

// A patch may not lead out of the folder in which it is applied. That is the working folder if it holds all
// the files, else the top of their repository, and else the nearest folder that holds them.
fs::path patch_folder(const std::vector<FilePatch>& files) {
  const auto count_below = [&](const fs::path& folder) {
    return std::ranges::count_if(files, [&](const FilePatch& file) {
      return *real_place(file.change.path).lexically_relative(folder).begin() != "..";
    });
  };
  fs::path folder = fs::current_path();
  if (count_below(folder) == std::ssize(files)) {
    // In the subfolder `net`, git takes the path `net/model.py` for one from the top.
    const fs::path top = top_of_repository(folder).value_or(folder);
    return count_below(folder / folder.lexically_relative(top)) > 0 ? top : folder;
  }
  folder = real_place(files.front().change.path).parent_path();
  while (count_below(folder) < std::ssize(files)) folder = folder.parent_path();
  return top_of_repository(folder).value_or(folder);
}

// Neither git nor `patch` finds a meaning in a line that begins with `#`.
void write_comment(report::Terminal& out, const std::string& line) {
  out.write(line.empty() ? "#" : "# " + line).end_line();
}

void write_for_reading(report::Terminal& out, const std::string& path, const session::FileChange& change) {
  using report::Style;
  int number = 0;
  for (const std::string& line :
       trace::split_lines(edits::unified_diff(path, dsl::decode(change.before), dsl::decode(change.after)))) {
    const Style style = ++number <= 2           ? Style::strong
                        : line.starts_with('@') ? Style::note
                        : line.starts_with('-') ? Style::error
                        : line.starts_with('+') ? Style::good
                                                : Style::plain;
    out.write(line, style).end_line();
  }
}

}  // namespace

void print_patch(const std::vector<FilePatch>& files, Color color) {
  if (files.empty()) return;
  const report::Options options = terminal_options(color, STDOUT_FILENO);
  const bool for_reading = options.color || ::isatty(STDOUT_FILENO) == 1;
  const fs::path folder = patch_folder(files);
  std::string patch;
  for (const FilePatch& file : files) {
    report::Terminal out(options);
    if (!patch.empty()) out.end_line();
    if (patch.empty() && folder != fs::current_path()) {
      write_comment(out, fmt::format("apply this in `{}`", folder.string()));
      write_comment(out, "");
    }
    for (const std::string& remark : file.remarks) write_comment(out, remark);
    const std::string path = real_place(file.change.path).lexically_relative(folder);
    if (for_reading) write_for_reading(out, path, file.change);
    patch += out.text();
    if (!for_reading) patch += edits::unified_diff(path, file.change.before, file.change.after);
  }
  report::write_file("-", patch);
  if (!for_reading && folder != fs::current_path())
    tell(fmt::format("apply the patch in `{}`", folder.string()));
}

}  // namespace whygrad::cli
