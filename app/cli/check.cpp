#include <algorithm>
#include <filesystem>
#include <set>

#include "app/cli/commands.hpp"
#include "app/cli/progress_line.hpp"
#include "app/cli/saving.hpp"
#include "app/session/traces.hpp"
#include "engine/analysis/analyze.hpp"
#include "viz/report/html/inspections.hpp"

namespace whygrad::cli {
namespace {

namespace fs = std::filesystem;
using analysis::Examination;

std::vector<Examination> examine_runs(const std::map<int, std::vector<std::string>>& runs,
                                      const session::Options& options) {
  std::vector<Examination> all;
  for (const auto& run : runs) {
    for (Examination& process : session::examine_run(run.second, options)) all.push_back(std::move(process));
  }
  return all;
}

// A folder stands for the processes of each run that was saved there.
std::vector<Examination> examine_path(const std::string& path, const CheckArguments& arguments) {
  session::Options options = arguments.session;
  std::error_code missing;
  std::map<int, std::vector<std::string>> runs;
  if (fs::is_directory(path, missing)) runs = saved_runs(path);
  const session::Input input =
      runs.empty() ? session::read_input(path, options.limits) : session::Input{path};
  ProgressLine line("checking " + input.name);
  options.progress = &line.progress();
  if (!runs.empty()) return examine_runs(runs, options);
  session::Session session(input, options);
  if (arguments.report.format->name == "html" && session.can_run_again()) {
    const report::WantedInspection wanted = report::wanted_inspection(session.examination());
    if (!wanted.values.empty()) session.inspect(wanted.query, wanted.values);
  }
  return {session.examination()};
}

// Keeps an unreadable file in a report on several, which must not pass for complete without it.
Examination unreadable(const std::string& path, const trace::InputError& error) {
  auto trace = std::make_shared<trace::Trace>();
  const trace::Symbol file = trace->intern(error.file.empty() ? path : error.file);
  if (error.span.line > 0) {
    trace->files.push_back({file, std::vector<std::string>(error.span.line), error.cell});
    trace->files.back().lines.back() = error.source_line;
  }
  const std::string help = error.suggestion.empty() ? error.help : error.help + "\n" + error.suggestion;
  trace->run.failure = {"InputError", error.what(), help, trace->intern(trace::Frame{{file, error.span}})};
  return {path, std::move(trace), {}};
}

std::vector<Examination> examine_all(const CheckArguments& arguments) {
  if (arguments.files.size() == 1) return examine_path(arguments.files.front(), arguments);
  std::vector<Examination> all;
  for (const std::string& path : arguments.files) {
    try {
      for (Examination& examination : examine_path(path, arguments)) all.push_back(std::move(examination));
    } catch (const trace::InputError& error) {
      all.push_back(unreadable(path, error));
    }
  }
  // `run/*.wgtrace` means the same as `run/`, though a shell puts rank 10 before rank 2.
  const auto rank_of = [](const Examination& input) { return input.trace->run.rank; };
  std::set<std::optional<int>> ranks;
  for (const Examination& input : all) ranks.insert(rank_of(input));
  if (ranks.size() == all.size() && !ranks.contains(std::nullopt)) std::ranges::sort(all, {}, rank_of);
  analysis::merge_ranks(all);
  return all;
}

}  // namespace

int check_command(const CheckArguments& arguments) {
  check_destinations(arguments.report.output, arguments.save, arguments.files);
  std::error_code missing;
  if (!arguments.save.empty() &&
      (arguments.files.size() > 1 || fs::is_directory(arguments.files.front(), missing))) {
    throw trace::InputError("`--save` keeps the trace of one input", {}, "check the files one at a time");
  }
  const std::vector<Examination> examinations = examine_all(arguments);
  const int status = emit_report(examinations, arguments.report);
  if (!arguments.save.empty()) save_trace(*examinations.front().trace, arguments.save);
  return status;
}

}  // namespace whygrad::cli
