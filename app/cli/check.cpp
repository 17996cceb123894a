#include <algorithm>
#include <filesystem>
#include <iterator>
#include <optional>
#include <set>

#include <fmt/core.h>

#include "app/cli/commands.hpp"
#include "app/cli/progress_line.hpp"
#include "app/cli/saving.hpp"
#include "app/session/load.hpp"
#include "app/session/repair/repair.hpp"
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

// Neither standard input nor a pipe can be written back to.
bool is_stream(const std::string& path) {
  std::error_code missing;
  return path == "-" || path == "/dev/stdin" || fs::is_other(path, missing);
}

void refuse_fixing_streams(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (!is_stream(path)) continue;
    throw trace::InputError(path == "-" ? "`--fix` cannot write to standard input"
                                        : fmt::format("`{}` is no file that `--fix` could write", path),
                            {}, "name the file itself, or print the fixes with `--diff`");
  }
}

// Why `--diff` and `--fix` can do nothing for an input.
std::string no_fixes_reason(const std::string& name, bool is_trace) {
  if (!is_trace) return fmt::format("`{}` is not Python code, so it gets no edits", name);
  return fmt::format(
      "`{}` cannot be run again, so no fix is proved; use `whygrad check` on the model or "
      "`whygrad run` on the job, with the same option",
      name);
}

bool has_findings(const Examination& examination) { return !examination.diagnosis.findings.empty(); }

// Adds one input to `checked`. A folder stands for the processes of each run that was saved there.
void examine_path(const std::string& path, const CheckArguments& arguments, TriedFixes& checked) {
  const bool fixing = arguments.fixing != Fixing::none;
  session::Options options = arguments.session;
  std::error_code missing;
  std::map<int, std::vector<std::string>> runs;
  if (fs::is_directory(path, missing)) runs = saved_runs(path);
  session::Input input = runs.empty() ? session::read_input(path, options.limits) : session::Input{path};
  std::optional<ProgressLine> line(std::in_place, "checking " + input.name);
  options.progress = &line->progress();
  if (!runs.empty()) {
    const std::vector<Examination> processes = examine_runs(runs, options);
    line.reset();
    if (fixing && std::ranges::any_of(processes, has_findings)) tell(no_fixes_reason(path, true));
    std::ranges::copy(processes, std::back_inserter(checked.examinations));
    return;
  }

  session::Session session(input, options);
  if (arguments.report.format->name == "html" && session.can_run_again()) {
    const report::WantedInspection wanted = report::wanted_inspection(session.examination());
    if (!wanted.values.empty()) session.inspect(wanted.query, wanted.values);
  }
  const session::Repair repair =
      session.prove_fixes(fixing ? session::Effort::thorough : session::Effort::cheap, options.progress);
  line.reset();
  checked.examinations.push_back(session.examination());
  if (!fixing) return;
  checked.refuted.insert(repair.refuted.begin(), repair.refuted.end());
  if (!repair.texts.empty()) {
    std::ranges::copy(repair.after, std::back_inserter(checked.after));
    checked.files.push_back({input.name, is_stream(path) ? "" : path, std::move(input.bytes)});
  } else if (has_findings(session.examination()) &&
             !(session.can_run_again() && session::holds_python(input, options.limits))) {
    tell(no_fixes_reason(input.name, !session.can_run_again()));
  }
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

TriedFixes examine_all(const CheckArguments& arguments) {
  TriedFixes checked;
  if (arguments.files.size() == 1) {
    examine_path(arguments.files.front(), arguments, checked);
    return checked;
  }
  std::vector<Examination>& all = checked.examinations;
  for (const std::string& path : arguments.files) {
    try {
      examine_path(path, arguments, checked);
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
  return checked;
}

}  // namespace

int check_command(const CheckArguments& arguments) {
  check_destinations(arguments.report.output, arguments.save, arguments.files);
  std::error_code missing;
  if (!arguments.save.empty() &&
      (arguments.files.size() > 1 || fs::is_directory(arguments.files.front(), missing))) {
    throw trace::InputError("`--save` keeps the trace of one input", {}, "check the files one at a time");
  }
  if (arguments.fixing == Fixing::fix) refuse_fixing_streams(arguments.files);
  TriedFixes checked = examine_all(arguments);
  const std::shared_ptr<const trace::Trace> first_trace = checked.examinations.front().trace;
  const int status =
      emit_with_fixes(std::move(checked), arguments.fixing, arguments.report, arguments.session.limits);
  if (!arguments.save.empty()) save_trace(*first_trace, arguments.save);
  return status;
}

}  // namespace whygrad::cli
