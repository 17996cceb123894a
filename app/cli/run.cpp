// `whygrad run`: records an unmodified program, and reports on its traces.
#include <algorithm>
#include <cstring>
#include <filesystem>

#include <fmt/core.h>

#include "app/cli/child_process.hpp"
#include "app/cli/commands.hpp"
#include "app/cli/progress_line.hpp"
#include "app/cli/recorder_folder.hpp"
#include "app/cli/saving.hpp"
#include "app/session/traces.hpp"
#include "viz/report/output_file.hpp"

namespace whygrad::cli {
namespace {

using analysis::Examination;

// Each is set even when empty, so that none is inherited from an enclosing run.
std::map<std::string, std::string> recorder_settings(const RunArguments& arguments,
                                                     const RecorderFolder& folder) {
  const auto count = [](int number) { return number > 0 ? std::to_string(number) : ""; };
  return {{"PYTHONPATH", folder.python_path()},
          {"WHYGRAD_TRACE_DIR", folder.traces()},
          {"WHYGRAD_STEPS", count(arguments.steps)},
          {"WHYGRAD_STOP_AFTER", count(arguments.stop_after)},
          {"WHYGRAD_GRADIENT_CHECK", arguments.skip_gradient_check ? "0" : "1"}};
}

// The script, which says more than its interpreter does.
std::string run_name(const std::vector<std::string>& command) {
  const auto script = std::find_if(command.begin(), command.end(),
                                   [](const std::string& word) { return word.ends_with(".py"); });
  return script != command.end() ? *script : std::filesystem::path(command.front()).filename().string();
}

Examination nothing_recorded() {
  auto trace = std::make_shared<trace::Trace>();
  trace->run.recorded = true;
  trace->run.notices.push_back(
      {"nothing was recorded: the command must use PyTorch or TensorFlow in a Python 3.10 or later that "
       "reads PYTHONPATH, so not under `-I`, `-E` or `-S`, and not in a container of its own"});
  return {.trace = std::move(trace)};
}

std::vector<Examination> examine_recorded(const RecorderFolder& folder, const RunArguments& arguments) {
  const std::vector<std::string> files = session::traces_in(folder.traces());
  if (files.empty()) return {nothing_recorded()};
  try {
    ProgressLine line("checking " + run_name(arguments.command));
    session::Options options = arguments.session;
    options.progress = &line.progress();
    return session::examine_run(files, options);
  } catch (const trace::InputError&) {
    if (!arguments.save.empty()) save_unread(files, arguments.save);
    throw;
  }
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

// A report is still due when the traces cannot be saved.
bool try_to_save(const std::vector<Examination>& processes, const RunArguments& arguments) {
  try {
    if (!arguments.save.empty()) save_traces(processes, arguments.save);
    return true;
  } catch (const report::OutputError& error) {
    print_error(trace::InputError(error.what()), arguments.report.color);
    return false;
  }
}

}  // namespace

int run_command(const RunArguments& arguments) {
  check_destinations(arguments.report.output, arguments.save, arguments.command);

  const RecorderFolder folder;
  const Ending ending = run_child(arguments.command, recorder_settings(arguments, folder));
  std::vector<Examination> processes = examine_recorded(folder, arguments);
  for (Examination& process : processes) process.name = run_name(arguments.command);
  note_unseen_failure(processes, ending);

  const bool saved = try_to_save(processes, arguments);
  const int status = emit_report(processes, arguments.report);
  return saved ? status : exit_unchecked;
}

}  // namespace whygrad::cli
