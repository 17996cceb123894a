// `whygrad run`: records an unmodified program, and reports on its traces.
#include <algorithm>
#include <cstring>
#include <filesystem>

#include <fmt/core.h>

#include "app/cli/commands.hpp"
#include "app/cli/progress_line.hpp"
#include "app/cli/run/command_line.hpp"
#include "app/cli/run/job.hpp"
#include "app/cli/run/recorder_folder.hpp"
#include "app/cli/run/repeating.hpp"
#include "app/cli/run/trace_beginning.hpp"
#include "app/cli/run/trace_saver.hpp"
#include "app/cli/run/watcher.hpp"
#include "app/cli/saving.hpp"
#include "app/session/traces.hpp"
#include "viz/report/output_file.hpp"
#include "viz/report/plain_text.hpp"

namespace whygrad::cli {
namespace {

using analysis::Examination;

// Each is set even when empty, so that none is inherited from an enclosing run.
std::map<std::string, std::string> recorder_settings(const RunArguments& arguments,
                                                     const RecorderFolder& folder) {
  return {{"PYTHONPATH", folder.python_path()},
          {"WHYGRAD_TRACE_DIR", folder.traces()},
          {"WHYGRAD_STEPS", arguments.steps},
          {"WHYGRAD_STOP_AFTER", arguments.stop_after > 0 ? std::to_string(arguments.stop_after) : ""},
          {"WHYGRAD_STOP_FILE", arguments.fail_fast ? folder.stop_file() : ""},
          {"WHYGRAD_GRADIENT_CHECK", arguments.skip_gradient_check ? "0" : "1"}};
}

struct Result {
  Ending ending;
  bool failed_fast = false;
};

Result watch_to_the_end(Job& job, const RunArguments& arguments, const RecorderFolder& folder,
                        std::optional<TraceSaver>& saver) {
  std::jthread copier;
  if (saver) copier = repeating(std::chrono::milliseconds(100), [&] { saver->grow(); });
  Watcher watcher(arguments, folder.traces(), folder.stop_file(), [&](const std::string& path) {
    return read_source(path, arguments.command, job.processes());
  });
  const Ending ending = job.wait();
  watcher.stop();
  return {ending, watcher.ended_the_job()};
}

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

Examination nothing_recorded(const RecorderFolder& folder, Ending ending) {
  if (const std::string reason = folder.write_error(); !reason.empty())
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

// Each is named by its file.
std::vector<Examination> examine_recorded(const RecorderFolder& folder, const RunArguments& arguments,
                                          Ending ending) {
  std::vector<std::string> files = session::traces_in(folder.traces());
  if (files.empty()) return {nothing_recorded(folder, ending)};
  // A full disk can leave a file without a single record. That process is unchecked, and the others still
  // count.
  const auto unwritten = std::stable_partition(files.begin(), files.end(), has_whole_line);
  ProgressLine line("checking " + run_name(arguments.command));
  session::Options options = arguments.session;
  options.progress = &line.progress();
  std::vector<Examination> processes;
  if (unwritten != files.begin()) processes = session::examine_run({files.begin(), unwritten}, options);
  for (auto file = unwritten; file != files.end(); ++file)
    processes.push_back(without_trace(*file, {unwritten_notice(folder.write_error())}));
  return processes;
}

trace::Failure failure_of(Ending ending) {
  if (ending.signal == 0) {
    return {.type = "SystemExit", .message = fmt::format("the command ended with status {}", ending.status)};
  }
  return {.type = "Signal",
          .message = fmt::format("the command was ended by signal {} ({})", ending.signal,
                                 strsignal(ending.signal))};
}

// A recorder sees an exception, but not `sys.exit(1)`, a crash or a kill.
void note_unseen_failure(std::vector<Examination>& processes, Ending ending) {
  const auto failed = [](const Examination& process) { return process.trace->run.failure.has_value(); };
  if (ending.succeeded() || std::any_of(processes.begin(), processes.end(), failed)) return;
  auto amended = std::make_shared<trace::Trace>(*processes.front().trace);
  amended->run.failure = failure_of(ending);
  processes.front().trace = std::move(amended);
}

// Only such a run may take the place of an earlier one.
bool is_whole_run(const std::vector<Examination>& processes, Ending ending) {
  return ending.succeeded() &&
         std::all_of(processes.begin(), processes.end(), [](const Examination& process) {
           const trace::Trace& trace = *process.trace;
           return !trace.run.failure && !trace.run.truncated && !trace.queries.empty();
         });
}

// The report, or the reason that there is none, is still due when the traces cannot be saved.
template <typename Save>
bool try_to_save(Color color, Save save) {
  try {
    save();
    return true;
  } catch (const report::OutputError& error) {
    print_error(trace::InputError(error.what()), color);
    return false;
  }
}

// Only for the eyes of whoever typed the command: a redirected standard error is a stored report.
void suggest_next_run(const RunArguments& arguments, const std::vector<Examination>& processes) {
  const std::string command = command_for_missing_steps(arguments.command, processes);
  if (isatty(STDERR_FILENO) != 1 || command.empty() || report::printable(command) != command) return;
  tell("to find where it begins, run: " + command);
}

}  // namespace

int run_command(const RunArguments& arguments) {
  check_destinations(arguments.report.output, arguments.save, arguments.command);
  const Color color = arguments.report.color;

  const RecorderFolder folder;
  std::optional<TraceSaver> saver;
  if (!arguments.save.empty()) saver.emplace(arguments.save, folder.traces());
  const auto clean_up = [&] {
    if (saver) saver->finish_for_killed_parent();
    folder.remove();
  };
  Job job({arguments.command, recorder_settings(arguments, folder), folder.signal_receipts(), clean_up});
  const Result result = watch_to_the_end(job, arguments, folder, saver);

  std::vector<Examination> processes;
  try {
    if (saver) saver->grow();
    processes = examine_recorded(folder, arguments, result.ending);
  } catch (const std::exception&) {
    if (saver) try_to_save(color, [&] { saver->finish_unread(); });
    throw;
  }
  // A launcher may well count the early end that whygrad asked for as a failure, but a kill is news.
  if (!result.failed_fast || result.ending.signal != 0) note_unseen_failure(processes, result.ending);
  const bool saved =
      !saver || try_to_save(color, [&] { saver->finish(processes, is_whole_run(processes, result.ending)); });

  const std::string name = run_name(arguments.command, processes);
  for (Examination& process : processes) process.name = name;
  const int status = emit_report(processes, arguments.report);
  suggest_next_run(arguments, processes);
  if (!saved) return exit_unchecked;
  return result.failed_fast ? exit_findings : status;
}

}  // namespace whygrad::cli
