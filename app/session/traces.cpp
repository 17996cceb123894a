#include "app/session/traces.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "engine/analysis/analyze.hpp"
#include "importers/trace/trace_file.hpp"

namespace whygrad::session {
namespace {

// A launcher or a script that prepares data may build a model and never train it. Beside a process that did,
// that is nothing left unchecked, and a launcher's crash only repeats its worker's.
void drop_bystanders(std::vector<analysis::Examination>& processes) {
  const auto trains = [](const analysis::Examination& process) { return !process.trace->queries.empty(); };
  if (std::none_of(processes.begin(), processes.end(), trains)) return;
  const bool worker_failed = std::any_of(processes.begin(), processes.end(), [&](const auto& process) {
    return trains(process) && process.trace->run.failure;
  });
  std::erase_if(processes, [&](const analysis::Examination& process) {
    const trace::Run& run = process.trace->run;
    const bool has_news = run.truncated || !run.gaps.empty() || (run.failure && !worker_failed);
    // One without a model stands for a process whose trace could not be written.
    return !process.trace->variables.empty() && !trains(process) && !run.rank && !has_news;
  });
}

}  // namespace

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

std::vector<analysis::Examination> examine_run(const std::vector<std::string>& paths, const Options& options,
                                               const edits::SourceReader& sources) {
  std::vector<analysis::Examination> processes;
  processes.reserve(paths.size());
  for (const std::string& path : paths)
    processes.push_back(Session(read_input(path, options.limits), options, sources).examination());
  merge_processes(processes);
  return processes;
}

void merge_processes(std::vector<analysis::Examination>& processes) {
  drop_bystanders(processes);
  std::stable_sort(processes.begin(), processes.end(),
                   [](const auto& a, const auto& b) { return a.trace->run.rank < b.trace->run.rank; });
  analysis::merge_ranks(processes);
  analysis::merge_unranked(processes);
}

}  // namespace whygrad::session
