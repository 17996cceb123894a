#include "app/cli/saving.hpp"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <sstream>

#include <fmt/core.h>
#include <unistd.h>

#include "app/cli/progress_line.hpp"
#include "engine/trace/input_error.hpp"
#include "importers/trace/trace_file.hpp"
#include "viz/report/output_file.hpp"

namespace whygrad::cli {
namespace {

namespace fs = std::filesystem;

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

}  // namespace whygrad::cli
