#include "app/session/traces.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "engine/analysis/analyze.hpp"
#include "importers/trace/trace_file.hpp"

namespace whygrad::session {

std::vector<std::string> traces_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().extension() == trace_file::extension) paths.push_back(entry->path());
  }
  if (error) throw trace::InputError(fmt::format("cannot list `{}`: {}", folder, error.message()));
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::vector<analysis::Examination> examine_run(const std::vector<std::string>& paths,
                                               const Options& options) {
  std::vector<analysis::Examination> processes;
  processes.reserve(paths.size());
  for (const std::string& path : paths)
    processes.push_back(Session(read_input(path, options.limits), options).examination());
  std::stable_sort(processes.begin(), processes.end(),
                   [](const auto& a, const auto& b) { return a.trace->run.rank < b.trace->run.rank; });
  analysis::merge_ranks(processes);
  analysis::merge_unranked(processes);
  return processes;
}

}  // namespace whygrad::session
