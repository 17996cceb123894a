#include "app/cli/saving.hpp"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include <fmt/core.h>
#include <unistd.h>

#include "app/cli/progress_line.hpp"
#include "engine/trace/input_error.hpp"
#include "importers/trace/trace_file.hpp"
#include "viz/report/output_file.hpp"
#include "viz/report/plain_text.hpp"

namespace whygrad::cli {
namespace {

namespace fs = std::filesystem;

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

// The file for each of the names.
std::vector<std::string> destinations(const std::vector<std::string>& names, const std::string& path) {
  if (names.size() == 1 && !is_folder(path) && !path.ends_with('/')) return {path};
  fs::path folder = path;
  std::error_code error;
  if (fs::exists(folder, error) && !is_folder(folder)) {
    folder += ".ranks";
    fmt::print(stderr, "whygrad: `{}` is a file, so the {} traces go into `{}`\n", report::printable(path),
               names.size(), report::printable(folder.string()));
  }
  fs::create_directory(folder, error);
  if (error)
    throw report::OutputError(fmt::format("cannot create `{}`: {}", folder.string(), error.message()));

  std::map<std::string, int> uses;
  std::vector<std::string> files;
  for (const std::string& name : names) {
    const int use = ++uses[name];
    files.push_back(
        folder / fmt::format("{}{}{}", name, use > 1 ? fmt::format("-{}", use) : "", trace_file::extension));
  }
  return files;
}

void check_writable(const std::string& path) {
  if (path.empty() || path == "-" || access(path.c_str(), W_OK) == 0) return;
  if (errno == ENOENT) {
    const fs::path named = path.ends_with('/') ? fs::path(path).parent_path() : fs::path(path);
    if (access((named.has_parent_path() ? named.parent_path() : ".").c_str(), W_OK) == 0) return;
  }
  throw report::OutputError(fmt::format("cannot write `{}`: {}", path, std::strerror(errno)));
}

// Neither has to exist yet.
bool is_same_place(const fs::path& first, const fs::path& second) {
  std::error_code unknown;
  const auto place = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path, unknown), unknown);
  };
  return first == second || (!place(first).empty() && place(first) == place(second));
}

}  // namespace

void check_destinations(const std::string& output, const std::string& save,
                        const std::vector<std::string>& inputs) {
  std::error_code missing;
  for (const std::string& written : {output, save}) {
    for (const std::string& input : inputs) {
      if (!fs::is_regular_file(input, missing) || !fs::equivalent(input, written, missing)) continue;
      throw trace::InputError(fmt::format("writing `{}` would overwrite an input", written), {},
                              "choose another name");
    }
    check_writable(written);
  }
  if (!save.empty() && is_same_place(save, output))
    throw trace::InputError("`--save` and `--output` name the same file");
}

void save_trace(const trace::Trace& trace, const std::string& path) {
  const ProgressLine line("saving " + path);
  std::ostringstream bytes;
  trace_file::write(trace, bytes);
  report::write_file(path, bytes.view());
}

void save_traces(report::Examinations processes, const std::string& path) {
  std::vector<std::string> names;
  for (const analysis::Examination& process : processes) {
    const std::optional<int>& rank = process.trace->run.rank;
    names.push_back(rank ? fmt::format("rank-{}", *rank) : "process");
  }
  const std::vector<std::string> files = destinations(names, path);
  for (std::size_t index = 0; index < files.size(); ++index)
    save_trace(*processes[index].trace, files[index]);
}

void save_unread(const std::vector<std::string>& files, const std::string& path) {
  const std::vector<std::string> copies =
      destinations(std::vector<std::string>(files.size(), "process"), path);
  for (std::size_t index = 0; index < files.size(); ++index) {
    std::ostringstream bytes;
    bytes << std::ifstream(files[index], std::ios::binary).rdbuf();
    report::write_file(copies[index], bytes.view());
  }
}

}  // namespace whygrad::cli
