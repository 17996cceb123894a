#include "app/gui/live/job_bar.hpp"

#include <QAction>
#include <QBoxLayout>
#include <QDir>
#include <QPushButton>
#include <csignal>

#include "app/gui/live/live_run.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::gui {
namespace {

bool ends_early(const session::RunDiagnosis& run) {
  return std::any_of(run.merged.begin(), run.merged.end(),
                     [](const analysis::Examination& process) { return process.trace->run.truncated; });
}

std::pair<QString, QColor> run_state_text(const LiveRun& run) {
  if (run.state() == LiveRun::State::running)
    return {run.is_own_job() ? "Recording" : "Running", theme().accent};
  if (run.state() == LiveRun::State::stopping) return {"Stopping", theme().warning};
  if (run.was_stopped()) return {run.was_killed() ? "Killed" : "Stopped", theme().text};
  if (!run.crash().isEmpty()) return {"Failed", theme().error};
  if (!run.fault().isEmpty()) return {run.place().isEmpty() ? "Not recorded" : "Not read", theme().error};
  return {ends_early(run.diagnosis()) ? "No longer written" : "Finished", theme().text};
}

QString duration_text(std::int64_t seconds) {
  const auto two_digits = [](std::int64_t number) { return QString::number(number).rightJustified(2, u'0'); };
  const std::int64_t minutes = seconds / 60;
  return (minutes < 60 ? QString::number(minutes)
                       : QString::number(minutes / 60) + ':' + two_digits(minutes % 60)) +
         ':' + two_digits(seconds % 60);
}

QString process_title(const analysis::Examination& process) {
  const std::optional<int>& rank = process.trace->run.rank;
  return rank ? QString("rank %1").arg(*rank) : QFileInfo(to_qt(process.name)).completeBaseName();
}

// While the run goes on, only findings are certain enough to name.
QString run_verdict_text(report::Examinations processes, bool is_running) {
  const bool has_findings = std::any_of(processes.begin(), processes.end(), [](const auto& process) {
    return std::any_of(process.diagnosis.findings.begin(), process.diagnosis.findings.end(),
                       [](const auto& finding) { return finding.severity >= analysis::Severity::warning; });
  });
  if (is_running && !has_findings) return "no findings so far";
  return to_qt(report::summarize(processes, {}).verdict);
}

}  // namespace

JobBar::JobBar(LiveRun& run, QAction* stop, QAction* again)
    : run_(run),
      stop_action_(stop),
      state_(label({}, "title")),
      progress_(label({})),
      place_(new ElidedLabel("muted")),
      verdict_(label({})),
      troubled_(new QPushButton),
      processes_(new Choice("Process")),
      stop_(new QPushButton),
      again_(new QPushButton("Record again")),
      fault_(new Banner("error")) {
  state_->setTextFormat(Qt::RichText);
  state_->setObjectName("Job state");
  progress_->setObjectName("Job progress");
  verdict_->setObjectName("Job verdict");
  troubled_->setObjectName("Troubled process");
  troubled_->setProperty("role", "link");
  troubled_->setToolTip("A report of the whole run names this process's finding first.");
  processes_->setObjectName("Process");
  processes_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  stop_->setObjectName("Stop job");
  again_->setObjectName("Record again");
  fault_->setObjectName("Job fault");
  place_->setContentsMargins(8, 0, 8, 0);
  auto* bar = new Bar;
  bar->layout()->setContentsMargins(12, 0, 8, 0);
  bar->layout()->setSpacing(8);
  bar->add(state_);
  bar->add(progress_);
  bar->add(place_, 1);
  for (QWidget* part : std::initializer_list<QWidget*>{verdict_, troubled_, processes_, stop_, again_})
    bar->add(part);
  stack(this, {bar, fault_});

  connect(stop_, &QPushButton::clicked, stop, &QAction::trigger);
  connect(again_, &QPushButton::clicked, again, &QAction::trigger);
  connect(stop, &QAction::triggered, this,
          [this] { run_.stop(run_.state() == LiveRun::State::stopping ? SIGKILL : SIGINT); });
  connect(processes_, &QComboBox::activated, this, [this](int index) { run_.show_process(index); });
  connect(troubled_, &QPushButton::clicked, this,
          [this] { run_.show_process(run_.diagnosis().troubled().value_or(0)); });
  connect(&run, &LiveRun::changed, this, &JobBar::show_state);
  connect(&run, &LiveRun::diagnosed, this, &JobBar::show_processes);
  on_theme_change(this, [this] { show_state(); });
  show_state();
}

void JobBar::show_state() {
  setVisible(run_.state() != LiveRun::State::none);
  const auto [state, color] = run_state_text(run_);
  state_->setText(colored(state, color));
  QStringList progress(run_.name());
  if (run_.steps() > 0) progress << counted(run_.steps(), "step");
  if (run_.is_own_job()) progress << duration_text(run_.seconds());
  progress_->setText(progress.join("  ·  "));

  QString place = run_.place();
  if (place.startsWith(QDir::homePath() + '/')) place.replace(0, QDir::homePath().size(), '~');
  place_->setText(place.isEmpty() ? "" : (run_.is_own_job() ? "kept in " : "") + place);
  place_->setToolTip(tooltip(run_.place()));

  const bool is_stopping = run_.state() == LiveRun::State::stopping;
  stop_action_->setEnabled(run_.has_living_job());
  stop_action_->setText(is_stopping ? "Force the &job to stop" : "Stop the &job");
  stop_->setText(is_stopping ? "Force stop" : "Stop");
  stop_->setToolTip(is_stopping ? "Kills the job. The trace keeps what was recorded."
                                : "Interrupts the job, as Ctrl-C does.");
  stop_->setVisible(run_.has_living_job());
  again_->setVisible(run_.is_own_job() && !run_.has_living_job());

  const bool has_failed =
      run_.state() == LiveRun::State::ended && !run_.was_stopped() && !run_.crash().isEmpty();
  const QString fault =
      run_.fault().isEmpty() && has_failed ? "the job failed: " + run_.crash() : run_.fault();
  constexpr qsizetype longest_fault = 400;
  QStringList lines;
  for (const QString& line : fault.split('\n', Qt::SkipEmptyParts))
    lines << prose(capitalized(line.left(longest_fault)));
  fault_->set_message(lines.join("<br>"));
}

void JobBar::show_processes() {
  const session::RunDiagnosis& run = run_.diagnosis();
  const int count = static_cast<int>(run.processes.size());
  const bool is_running = run_.state() != LiveRun::State::ended;
  QStringList entries;
  for (const analysis::Examination& process : run.processes)
    entries << process_title(process) + ": " + run_verdict_text({&process, 1}, is_running);
  processes_->set_entries(entries);
  // Averaging hands one rank's NaN to all, so the shown one's finding may be a mere consequence.
  const std::size_t troubled = run.troubled().value_or(run.shown);
  troubled_->setVisible(troubled != run.shown);
  if (troubled != run.shown) troubled_->setText("Found on " + process_title(run.processes[troubled]));
  processes_->setCurrentIndex(static_cast<int>(run.shown));
  processes_->setVisible(count > 1);
  verdict_->setVisible(count > 1);
  if (count > 1)
    verdict_->setText(QString("All %1 processes: ").arg(count) + run_verdict_text(run.merged, is_running));
}

}  // namespace whygrad::gui
