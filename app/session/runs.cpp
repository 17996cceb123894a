#include "app/session/runs.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include <fmt/core.h>

#include "app/session/traces.hpp"
#include "importers/trace/trace_file.hpp"

namespace whygrad::session {
namespace {

constexpr std::string_view run_marker = ".run-";

}  // namespace

std::string saved_name(const std::string& process, int run) {
  return fmt::format("{}{}{}", process, run > 1 ? fmt::format("{}{}", run_marker, run) : "",
                     trace_file::extension);
}

std::map<int, std::vector<std::string>> saved_runs(const std::string& folder) {
  constexpr int most_runs = 1'000'000'000;
  std::map<int, std::vector<std::string>> runs;
  for (const std::string& path : traces_in(folder)) {
    const std::string suffix = std::filesystem::path(path).stem().extension();
    int run = 1;
    if (suffix.starts_with(run_marker))
      std::from_chars(suffix.data() + run_marker.size(), suffix.data() + suffix.size(), run);
    runs[std::clamp(run, 1, most_runs)].push_back(path);
  }
  return runs;
}

compare::ComparedRun run_to_compare(const std::string& path, const Options& options) {
  std::error_code missing;
  std::map<int, std::vector<std::string>> runs;
  if (std::filesystem::is_directory(path, missing)) runs = saved_runs(path);
  if (runs.empty()) {
    const Input input = read_input(path, options.limits);
    return {input.name, {Session(input, options).examination()}};
  }
  compare::ComparedRun latest{path, examine_run(runs.rbegin()->second, options)};
  if (runs.size() > 1)
    latest.caveat = fmt::format("of the {} runs in its folder, only the latest was read", runs.size());
  return latest;
}

}  // namespace whygrad::session
