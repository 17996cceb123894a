#include "app/cli/run/trial/proving.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/core.h>

#include "app/cli/fixing.hpp"
#include "app/cli/run/recorded_run.hpp"
#include "app/cli/run/trial/job_runner.hpp"
#include "app/session/proof_folder.hpp"
#include "app/session/recorded_sources.hpp"
#include "app/session/repair/repair.hpp"
#include "importers/trace/trace_file.hpp"
#include "viz/report/output_file.hpp"

namespace whygrad::cli {
namespace {

// Returns whether there is one.
bool tell_of_changed_files(const RecordedJob& job) {
  bool has_any = false;
  for (const session::FileAsRead& file : job.loaded.changed) {
    const auto has_finding_there = [&](const analysis::Examination& process) {
      return std::ranges::any_of(process.diagnosis.findings, [&](const analysis::Finding& finding) {
        return finding.severity != analysis::Severity::note &&
               process.trace->text(finding.location.file) == file.name;
      });
    };
    if (std::ranges::none_of(job.processes, has_finding_there)) continue;
    tell(fmt::format("`{}` changed while the job ran, so nothing in it is fixed; run the command again",
                     file.name));
    has_any = true;
  }
  return has_any;
}

bool has_fixes(const analysis::Examination& process) {
  return std::ranges::any_of(process.diagnosis.findings,
                             [](const analysis::Finding& finding) { return !finding.fixes.empty(); });
}

void save_proving_trials(const std::vector<analysis::Examination>& processes, const JobRunner& runner,
                         const std::string& folder) {
  for (std::size_t process = 0; process < processes.size(); ++process) {
    for (const analysis::Finding& finding : processes[process].diagnosis.findings) {
      for (std::size_t fix = 0; fix < finding.fixes.size() && finding.fixes[fix].proved; ++fix) {
        const std::vector<analysis::Examination>* trial = runner.trial_with(finding.fixes[fix].edits);
        if (trial == nullptr) continue;
        std::ostringstream bytes;
        trace_file::write(*trial->at(std::min(process, trial->size() - 1)).trace, bytes);
        report::write_file(session::proof_trace_path(folder, finding.fingerprint, fix), bytes.str());
      }
    }
  }
}

TriedFixes try_fixes(const RecordedJob& job, const RunArguments& arguments, const RecorderFolder& recorder) {
  TriedFixes untried{.examinations = job.processes, .files = job.loaded.files};
  if (std::ranges::none_of(job.processes, has_fixes)) return untried;
  if (job.was_asked_to_end) {
    tell("the job was interrupted, so it is not run again to prove fixes; `--stop-after N` ends it early");
    return untried;
  }
  Interruption interruption;
  trace::Progress progress;
  JobRunner runner(arguments, recorder,
                   FirstRun(job.processes, job.milestones, job.began, arguments.stop_after), job.loaded.files,
                   interruption, progress);
  session::RepairOptions options{.progress = &progress};
  options.each_alone = !arguments.proofs.empty();  // the window applies one fix at a time
  session::Repair repair =
      session::repair({job.processes, session::sources_in(job.loaded.files)}, runner, options);
  if (interruption.has_come()) {
    tell("interrupted, so no fix is proved");
    return untried;
  }
  if (!arguments.proofs.empty()) save_proving_trials(repair.before, runner, arguments.proofs);
  for (analysis::Examination& process : repair.after) process.name = job.processes.front().name;
  if (repair.texts.empty()) repair.after.clear();
  return {std::move(repair.before), std::move(repair.after), job.loaded.files, std::move(repair.refuted)};
}

}  // namespace

RecordedJob record_as_trial(const RunArguments& arguments, const RecorderFolder& recorder) {
  Interruption interruption;
  const TrialFolder folder(recorder);
  const RecorderOutput output = folder.recorded();
  tell(fmt::format("running the command for {} steps; what it writes to files is discarded",
                   arguments.stop_after));
  const WallTime began = std::chrono::system_clock::now();
  const std::optional<Ending> ending =
      run_trial(arguments, recorder, folder, {.steps = arguments.stop_after}, "", interruption);
  if (!ending) throw trace::InputError("interrupted, so no fix is proved");
  RecordedJob job{.loaded = read_loaded_files(output.notes()),
                  .milestones = read_milestones(output.notes()),
                  .began = began};
  job.processes = examine_recorded(output, arguments, *ending, session::sources_in(job.loaded.files));
  note_unseen_failure(job.processes, *ending);
  if (job.milestones.empty()) show_output(folder);
  const std::string name = run_name(arguments.command, job.processes);
  for (analysis::Examination& process : job.processes) process.name = name;
  job.was_asked_to_end = interruption.has_come();
  return job;
}

int prove_and_report(const RecordedJob& job, const RunArguments& arguments, const RecorderFolder& recorder) {
  const bool is_refused = tell_of_changed_files(job) && arguments.fixing == Fixing::fix;
  TriedFixes tried = try_fixes(job, arguments, recorder);
  if (!arguments.proofs.empty())
    session::write_tried_fixes(arguments.proofs, session::tried_fixes_of(tried.examinations, tried.files));
  const int status =
      emit_with_fixes(std::move(tried), arguments.fixing, arguments.report, arguments.session.limits);
  return is_refused ? exit_unchecked : status;
}

}  // namespace whygrad::cli
