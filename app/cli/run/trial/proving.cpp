#include "app/cli/run/trial/proving.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "app/cli/fixing.hpp"
#include "app/cli/run/trial/job_runner.hpp"
#include "app/session/recorded_sources.hpp"
#include "app/session/repair/repair.hpp"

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
  session::Repair repair = session::repair({job.processes, session::sources_in(job.loaded.files)}, runner,
                                           {.progress = &progress});
  if (interruption.has_come()) {
    tell("interrupted, so no fix is proved");
    return untried;
  }
  for (analysis::Examination& process : repair.after) process.name = job.processes.front().name;
  if (repair.texts.empty()) repair.after.clear();
  return {std::move(repair.before), std::move(repair.after), job.loaded.files};
}

}  // namespace

int prove_and_report(const RecordedJob& job, const RunArguments& arguments, const RecorderFolder& recorder) {
  const bool is_refused = tell_of_changed_files(job) && arguments.fixing == Fixing::fix;
  const int status = emit_with_fixes(try_fixes(job, arguments, recorder), arguments.fixing, arguments.report,
                                     arguments.session.limits);
  return is_refused ? exit_unchecked : status;
}

}  // namespace whygrad::cli
