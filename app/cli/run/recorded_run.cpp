#include "app/cli/run/recorded_run.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>

#include <fmt/core.h>

#include "app/cli/progress_line.hpp"
#include "app/cli/run/command_line.hpp"
#include "app/cli/run/trace_beginning.hpp"
#include "app/session/traces.hpp"
#include "importers/trace/unrounded.hpp"

namespace whygrad::cli {
namespace {

using analysis::Examination;

Examination without_trace(std::string name, const std::vector<std::string>& notices) {
  auto trace = std::make_shared<trace::Trace>();
  trace->run.recorded = true;
  for (const std::string& notice : notices) trace->run.notices.push_back({notice});
  return {.name = std::move(name), .trace = std::move(trace)};
}

std::string unwritten_notice(const std::string& reason) {
  return fmt::format("a process could not write its trace{}; set TMPDIR to a folder with free space",
                     reason.empty() ? "" : fmt::format(" ({})", reason));
}

Examination nothing_recorded(const RecorderOutput& output, Ending ending) {
  if (const std::string reason = output.write_error(); !reason.empty())
    return without_trace("", {"nothing was recorded: " + unwritten_notice(reason)});
  if (!ending.succeeded())
    return without_trace("",
                         {"nothing was recorded: the command failed first, and its own output may tell why"});
  return without_trace(
      "",
      {"nothing was recorded: the command must use PyTorch or TensorFlow in a Python 3.10 or later that "
       "reads PYTHONPATH, so not under `-I`, `-E` or `-S`, and not in a container of its own",
       "a script that replaces PYTHONPATH, as `PYTHONPATH=. python train.py` does, turns recording off: add "
       "to it with `PYTHONPATH=.:$PYTHONPATH`, or put `whygrad run --` directly before `python` there"});
}

trace::Failure failure_of(Ending ending) {
  if (ending.signal == 0) {
    return {.type = "SystemExit", .message = fmt::format("the command ended with status {}", ending.status)};
  }
  return {.type = "Signal",
          .message = fmt::format("the command was ended by signal {} ({})", ending.signal,
                                 strsignal(ending.signal))};
}

void add_unrounded_figures(Examination& process, const RecorderOutput& output) {
  auto amended = std::make_shared<trace::Trace>(*process.trace);
  const std::string file = std::filesystem::path(process.name).filename();
  trace_file::read_unrounded(fmt::format("{}/{}.unrounded", output.notes(), file), *amended);
  process.trace = std::move(amended);
}

}  // namespace

// Each is set even when empty, so that none is inherited from an enclosing run.
std::map<std::string, std::string> recorder_settings(const RunArguments& arguments,
                                                     const RecorderFolder& folder,
                                                     const RecorderOutput& output) {
  return {{"PYTHONPATH", folder.python_path()},
          {"WHYGRAD_TRACE_DIR", output.traces()},
          {"WHYGRAD_NOTES_DIR", output.notes()},
          {"WHYGRAD_UNROUNDED", arguments.fixing == Fixing::none ? "" : "1"},
          {"WHYGRAD_TRIAL", ""},
          {"WHYGRAD_LATE_STEPS", ""},
          {"WHYGRAD_STEPS", arguments.steps},
          {"WHYGRAD_STOP_AFTER", arguments.stop_after > 0 ? std::to_string(arguments.stop_after) : ""},
          {"WHYGRAD_STOP_FILE", arguments.fail_fast ? output.stop_file() : ""},
          {"WHYGRAD_GRADIENT_CHECK", arguments.skip_gradient_check ? "0" : "1"}};
}

std::vector<Examination> examine_recorded(const RecorderOutput& output, const RunArguments& arguments,
                                          Ending ending, const edits::SourceReader& sources) {
  std::vector<std::string> files = session::traces_in(output.traces());
  if (files.empty()) return {nothing_recorded(output, ending)};
  // A full disk can leave a file without a single record. That process is unchecked, and the others still
  // count.
  const auto unwritten = std::stable_partition(files.begin(), files.end(), has_whole_line);
  ProgressLine line("checking " + run_name(arguments.command));
  session::Options options = arguments.session;
  options.progress = &line.progress();
  std::vector<Examination> processes;
  if (unwritten != files.begin())
    processes = session::examine_run({files.begin(), unwritten}, options, sources);
  if (arguments.fixing != Fixing::none) {
    for (Examination& process : processes) add_unrounded_figures(process, output);
  }
  for (auto file = unwritten; file != files.end(); ++file)
    processes.push_back(without_trace(*file, {unwritten_notice(output.write_error())}));
  return processes;
}

void note_unseen_failure(std::vector<Examination>& processes, Ending ending) {
  const auto failed = [](const Examination& process) { return process.trace->run.failure.has_value(); };
  if (ending.succeeded() || std::any_of(processes.begin(), processes.end(), failed)) return;
  auto amended = std::make_shared<trace::Trace>(*processes.front().trace);
  amended->run.failure = failure_of(ending);
  processes.front().trace = std::move(amended);
}

}  // namespace whygrad::cli
