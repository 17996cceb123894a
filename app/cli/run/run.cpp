// `whygrad run`: records an unmodified program, and reports on its traces.
#include <algorithm>
#include <chrono>

#include "app/cli/commands.hpp"
#include "app/cli/run/command_line.hpp"
#include "app/cli/run/job.hpp"
#include "app/cli/run/recorded_run.hpp"
#include "app/cli/run/repeating.hpp"
#include "app/cli/run/trace_saver.hpp"
#include "app/cli/run/trial/proving.hpp"
#include "app/cli/run/watcher.hpp"
#include "app/cli/saving.hpp"
#include "app/session/recorded_sources.hpp"
#include "viz/report/output_file.hpp"
#include "viz/report/plain_text.hpp"

namespace whygrad::cli {
namespace {

using analysis::Examination;

struct Result {
  Ending ending;
  bool failed_fast = false;
};

Result watch_to_the_end(Job& job, const RunArguments& arguments, const RecorderOutput& output,
                        std::optional<TraceSaver>& saver) {
  std::jthread copier;
  if (saver) copier = repeating(std::chrono::milliseconds(100), [&] { saver->grow(); });
  Watcher watcher(arguments, output.traces(), output.stop_file(), [&](const std::string& path) {
    return read_source(path, arguments.command, job.processes());
  });
  const Ending ending = job.wait();
  watcher.stop();
  return {ending, watcher.ended_the_job()};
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
  if (!arguments.proofs.empty())
    return prove_and_report(record_as_trial(arguments, folder), arguments, folder);
  const RecorderOutput output = folder.recorded();
  std::optional<TraceSaver> saver;
  if (!arguments.save.empty()) saver.emplace(arguments.save, output.traces());
  const auto clean_up = [&] {
    if (saver) saver->finish_for_killed_parent();
    folder.remove();
  };
  const auto leave_stdout_to_the_patch = [&] {
    if (arguments.fixing == Fixing::diff) dup2(STDERR_FILENO, STDOUT_FILENO);
  };
  const WallTime began = std::chrono::system_clock::now();
  Job job({arguments.command, recorder_settings(arguments, folder, output), folder.signal_receipts(),
           clean_up, leave_stdout_to_the_patch});
  const Result result = watch_to_the_end(job, arguments, output, saver);

  const LoadedFiles loaded = read_loaded_files(output.notes());
  std::vector<Examination> processes;
  try {
    if (saver) saver->grow();
    processes = examine_recorded(output, arguments, result.ending, session::sources_in(loaded.files));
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
  const int status = arguments.fixing == Fixing::none
                         ? emit_report(processes, arguments.report)
                         : prove_and_report({processes, loaded, read_milestones(output.notes()), began,
                                             job.was_asked_to_end()},
                                            arguments, folder);
  suggest_next_run(arguments, processes);
  if (!saved) return exit_unchecked;
  return result.failed_fast && arguments.fixing != Fixing::fix ? exit_findings : status;
}

}  // namespace whygrad::cli
