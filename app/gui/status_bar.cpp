#include "app/gui/status_bar.hpp"

#include <QAction>
#include <QBoxLayout>
#include <QProgressBar>
#include <QTimer>
#include <QToolButton>

#include "app/gui/fixes/proofs.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/state/investigation.hpp"
#include "viz/report/coverage_text.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::gui {
namespace {

constexpr int tick_ms = 200;  // work that is over sooner shows no progress

QString activity_text(Activity activity, std::int64_t ops) {
  if (activity == Activity::none) return "Proving fixes";
  if (activity == Activity::drawing) return "Laying out the graph";
  const QString doing = activity == Activity::running  ? "Running"
                        : activity == Activity::asking ? "Probing"
                                                       : "Reading values";
  return ops > 0 ? doing + ": " + counted(ops, "op") : doing;
}

}  // namespace

StatusBar::StatusBar(Investigation& investigation, Proofs& proofs, QAction* stop)
    : investigation_(investigation),
      proofs_(proofs),
      summary_(new ClauseLabel("muted")),
      activity_(label({})),
      progress_(new QWidget),
      ticker_(new QTimer(this)) {
  setSizeGripEnabled(false);
  setFixedHeight(fontMetrics().height() + 14);
  setContentsMargins(10, 0, 8, 0);
  summary_->setObjectName("Summary");
  addWidget(summary_, 1);

  auto* endless = new QProgressBar;
  endless->setRange(0, 0);
  endless->setFixedWidth(120);
  QToolButton* button = tool_button(stop);
  button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  button->setIconSize({12, 12});
  auto* row = new QHBoxLayout(progress_);
  row->setContentsMargins(0, 0, 6, 0);
  for (QWidget* part : std::initializer_list<QWidget*>{activity_, endless, button}) row->addWidget(part);
  progress_->setObjectName("Progress");
  addPermanentWidget(progress_);
  progress_->hide();

  connect(stop, &QAction::triggered, &investigation, &Investigation::cancel);
  connect(stop, &QAction::triggered, &proofs, &Proofs::stop);
  connect(ticker_, &QTimer::timeout, this, &StatusBar::show_activity);
  connect(&investigation, &Investigation::problem_changed, this, &StatusBar::show_summary);
  const auto follow_work = [this, stop] {
    const bool busy = is_busy();
    stop->setEnabled(busy);
    if (!busy) show_activity();
    if (busy && !ticker_->isActive()) ticker_->start(tick_ms);
  };
  connect(&investigation, &Investigation::activity_changed, this, follow_work);
  connect(&proofs, &Proofs::changed, this, follow_work);
}

void StatusBar::show_summary() {
  summary_->setToolTip({});
  if (!investigation_.has_result()) return summary_->set_clauses({});
  if (investigation_.stale())
    return summary_->set_clauses("The graph and the findings are those of the last run that worked.");
  // A report's summary would count the fixes, and point to options of the command line.
  analysis::Examination examination = investigation_.examination();
  for (analysis::Finding& finding : examination.diagnosis.findings) finding.fixes.clear();
  const QString separator = "  ·  ";
  // While a job runs, the verdict would only be that it is not fully checked.
  const QString verdict =
      investigation_.running()
          ? "Still running. Checked so far: "
          : to_qt(report::summarize({&examination, 1}, {.notes = true}).text()) + separator;
  QString notices;
  for (const trace::Notice& notice : investigation_.trace().run.notices)
    notices += separator + to_qt(notice.message).remove('`');
  summary_->set_clauses(verdict + to_qt(report::brief_coverage_text(examination)) + notices);
  summary_->setToolTip(tooltip(
      QString(verdict + to_qt(report::coverage_text(examination)) + notices).replace(separator, "\n")));
}

bool StatusBar::is_busy() const {
  return investigation_.activity() != Activity::none || proofs_.state() == Proofs::State::proving;
}

void StatusBar::show_activity() {
  progress_->setVisible(is_busy());
  activity_->setText(activity_text(investigation_.activity(), investigation_.ops_run()));
  if (!is_busy()) ticker_->stop();
}

}  // namespace whygrad::gui
