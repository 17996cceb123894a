#include "app/gui/fixes/job_proof.hpp"

#include <QDir>
#include <algorithm>
#include <csignal>
#include <utility>

#include "app/gui/live/live_run.hpp"
#include "app/gui/live/output_pane.hpp"
#include "app/gui/look/text.hpp"
#include "app/session/session.hpp"

namespace whygrad::gui {
namespace {

// Enough for each finding that has a fix to show again, however long the job itself went on.
std::int64_t steps_to_prove(const session::RunDiagnosis& run) {
  constexpr std::int64_t steps_after_a_finding = 12;
  std::int64_t needed = 1;
  for (const analysis::Examination& process : run.processes) {
    const trace::Trace& trace = *process.trace;
    for (const analysis::Finding& finding : process.diagnosis.findings) {
      if (finding.fixes.empty()) continue;
      const std::int64_t seen = trace.queries.contains(finding.query) ? trace.queries[finding.query].step : 0;
      const std::int64_t shown = std::max(seen, finding.first_step.value_or(0)) + steps_after_a_finding;
      needed = std::max(needed, std::min(shown, process.diagnosis.coverage.steps));
    }
  }
  return needed;
}

QStringList proof_arguments(const LiveRun& run, const QTemporaryDir& folder) {
  if (!folder.isValid()) {
    throw trace::InputError("cannot create a folder for the proofs: " + folder.errorString().toStdString(),
                            {}, "set TMPDIR to a folder with free space");
  }
  QStringList options = run.invocation().options;
  options.removeIf(
      [](const QString& option) { return option.startsWith("--stop-after") || option == "--fail-fast"; });
  return options << "--diff"
                 << "--stop-after" << QString::number(steps_to_prove(run.diagnosis())) << "--proofs"
                 << folder.path() << "--" << run.invocation().words;
}

void note_missing_findings(const session::RunDiagnosis& run, ProofResult& result) {
  for (const analysis::Examination& process : run.processes) {
    for (const analysis::Finding& finding : process.diagnosis.findings) {
      const auto [entry, is_missing] = result.by_fingerprint.try_emplace(finding.fingerprint, finding.fixes);
      if (!is_missing) continue;
      for (analysis::Fix& fix : entry->second)
        fix.evidence = "the finding did not show when the job ran again";
    }
  }
}

}  // namespace

JobProof::JobProof(LiveRun& run, const trace::Limits& limits)
    : run_(run),
      limits_(limits),
      folder_(std::make_shared<QTemporaryDir>(QDir::temp().absoluteFilePath("whygrad-proofs"))),
      process_(proof_arguments(run, *folder_), run.invocation().folder) {
  connect(&process_, &JobProcess::printed, &run.output(), &OutputPane::add);
  connect(&process_, &JobProcess::skipped, &run.output(), &OutputPane::note_skipped);
  connect(&process_, &JobProcess::ended, this, &JobProof::conclude);
}

void JobProof::stop() { process_.send(std::exchange(was_stopped_, true) ? SIGKILL : SIGINT); }

void JobProof::conclude() {
  auto result = std::make_shared<ProofResult>();
  QString fault;
  try {
    if (!was_stopped_) *result = {session::read_tried_fixes(to_path(folder_->path()))};
  } catch (const trace::InputError&) {
    fault = "the proof came to no end, and the Output tab tells why";
  }
  if (was_stopped_ || !fault.isEmpty()) {
    Q_EMIT ended(nullptr, fault);
    return;
  }
  note_missing_findings(run_.diagnosis(), *result);
  result->run_after = [folder = folder_, limits = limits_](const analysis::Finding& finding, std::size_t fix,
                                                           trace::Progress& progress) {
    const std::string path = session::proof_trace_path(to_path(folder->path()), finding.fingerprint, fix);
    return session::Session(session::read_input(path, limits), {.limits = limits, .progress = &progress})
        .examination();
  };
  Q_EMIT ended(result, {});
}

}  // namespace whygrad::gui
