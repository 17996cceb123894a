#include "app/gui/graph/step_bar.hpp"

#include <QAction>
#include <QBoxLayout>
#include <QSpinBox>
#include <QToolButton>
#include <limits>

#include "app/gui/graph/graph_actions.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/state/investigation.hpp"

namespace whygrad::gui {
namespace {

int spin_value(std::int64_t step) {
  return static_cast<int>(std::clamp<std::int64_t>(step, 0, std::numeric_limits<int>::max()));
}

}  // namespace

StepBar::StepBar(Investigation& investigation, const GraphActions& actions)
    : investigation_(investigation),
      previous_(actions.previous_step),
      next_(actions.next_step),
      row_(new QHBoxLayout(this)),
      steps_(new QWidget),
      step_(new QSpinBox),
      range_(label({}, "muted")),
      passes_(new Choice("Recorded backward pass within the step")),
      remark_(label({}, "remark")),
      follow_(new QToolButton) {
  setProperty("role", "footer");
  step_->setObjectName("Step");
  step_->setAccessibleName("Training step");
  step_->setButtonSymbols(QAbstractSpinBox::NoButtons);
  step_->setAlignment(Qt::AlignCenter);
  step_->setKeyboardTracking(false);
  range_->setObjectName("Steps");
  passes_->setObjectName("Pass");
  remark_->setObjectName("Remark");
  remark_->setWordWrap(true);
  remark_->setFont(scaled(font(), 0.92));
  remark_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  follow_->setObjectName("Follow");
  follow_->setText("Follow");
  follow_->setToolTip("Keep showing the latest step that was examined");
  follow_->setProperty("role", "toggle");
  follow_->setCheckable(true);

  auto* controls = new QHBoxLayout(steps_);
  controls->setContentsMargins({});
  controls->setSpacing(4);
  for (QWidget* part : std::initializer_list<QWidget*>{label("Step"), tool_button(previous_), step_,
                                                       tool_button(next_), range_})
    controls->addWidget(part);
  row_->setContentsMargins(12, 3, 8, 2);
  row_->setSpacing(8);
  row_->addWidget(steps_);
  row_->addWidget(passes_);
  row_->addWidget(remark_, 1);
  row_->addWidget(follow_);

  connect(step_, &QSpinBox::valueChanged, &investigation, &Investigation::show_step);
  const auto step_by = [this](int direction) {
    investigation_.show_step(investigation_.timeline().next_stop(investigation_.step(), direction));
  };
  connect(previous_, &QAction::triggered, this, [step_by] { step_by(-1); });
  connect(next_, &QAction::triggered, this, [step_by] { step_by(1); });
  connect(passes_, &QComboBox::activated, this, [this](int pass) {
    const auto& passes = investigation_.timeline().period_at(investigation_.step()).queries;
    if (pass < std::ssize(passes)) investigation_.show_query(passes[pass]);
  });
  connect(follow_, &QToolButton::clicked, &investigation, &Investigation::set_following);
  connect(&investigation, &Investigation::step_changed, this, &StepBar::show_step);
  connect(&investigation, &Investigation::timeline_changed, this, &StepBar::show_step);
  show_step();
}

void StepBar::add_action(QAction* action) {
  extras_ << tool_button(action);
  row_->addWidget(extras_.back());
  show_step();
}

void StepBar::show_step() {
  const analysis::Timeline& timeline = investigation_.timeline();
  const bool has_line = timeline.steps() > 0;
  const bool several = investigation_.has_steps();
  QStringList passes;
  if (has_line) {
    const QSignalBlocker quiet(step_);
    const int last = spin_value(timeline.steps() - 1);
    const int step = spin_value(investigation_.step());
    // A running job must not wipe out a number that is being typed.
    if (!step_->hasFocus() || step_->text() == QString::number(step_->value()) || step_->value() != step) {
      step_->setMaximum(last);
      step_->setValue(step);
    }
    step_->setFixedWidth(fontMetrics().horizontalAdvance(QString::number(std::max(last, 10))) + 24);
    const char* ending = investigation_.running()                              ? " so far"
                         : investigation_.diagnosis().coverage.steps_are_exact ? ""
                                                                               : " or more";
    range_->setText(QString("of 0–%1%2").arg(timeline.steps() - 1).arg(ending));

    const auto& kept = timeline.period_at(investigation_.step()).queries;
    for (std::size_t pass = 1; pass <= kept.size(); ++pass)
      passes << QString("pass %1 of %2").arg(pass).arg(kept.size());
    passes_->set_entries(passes);
    const trace::QueryId shown = investigation_.picture().shown_query(investigation_.view());
    if (const auto pass = std::find(kept.begin(), kept.end(), shown); pass != kept.end())
      passes_->setCurrentIndex(static_cast<int>(pass - kept.begin()));
  }
  steps_->setVisible(several);
  for (QWidget* extra : std::as_const(extras_)) extra->setVisible(several);
  previous_->setEnabled(several);
  next_->setEnabled(several);
  passes_->setVisible(passes.size() > 1);
  follow_->setVisible(several && investigation_.running());
  follow_->setChecked(investigation_.following());
  show_remark();
  setVisible(several || passes.size() > 1 || !remark_->text().isEmpty());
}

void StepBar::show_remark() {
  const QString remark =
      investigation_.scene() ? capitalized(to_qt(investigation_.scene()->remark)) : QString();
  if (remark_->styleSheet().isEmpty() == remark.isEmpty())
    remark_->setStyleSheet(remark.isEmpty() ? "background: transparent" : "");
  remark_->setText(remark);
  remark_->setToolTip(tooltip(remark));
  constexpr int narrow = 560;
  setFixedHeight((width() < narrow ? 3 : 2) * remark_->fontMetrics().height() + 9);
}

void StepBar::resizeEvent(QResizeEvent* /*event*/) { show_remark(); }

}  // namespace whygrad::gui
