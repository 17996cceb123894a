#include "app/gui/fixes/fix_preview.hpp"

#include <QBoxLayout>
#include <QFileInfo>
#include <QPushButton>
#include <QScrollArea>
#include <QShortcut>
#include <QSplitter>
#include <algorithm>
#include <utility>

#include "app/gui/compare/compared_run_pane.hpp"
#include "app/gui/fixes/applied_fixes.hpp"
#include "app/gui/fixes/diff_markup.hpp"
#include "app/gui/fixes/fix_card.hpp"
#include "app/gui/fixes/proofs.hpp"
#include "app/gui/graph/graph_pane.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/paragraph.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/session/files/edited_bytes.hpp"

namespace whygrad::gui {
namespace {

constexpr QSize largest_preview{1400, 900};
constexpr QSize preview_margin{60, 40};  // of the window that stays in sight around it

QWidget* scrolling(const QString& name, std::initializer_list<QWidget*> parts) {
  auto* page = new QFrame;
  page->setProperty("role", "page");
  QBoxLayout* column = stack(page, parts);
  column->setSpacing(4);
  column->setContentsMargins(12, 8, 12, 8);
  column->addStretch();
  auto* area = new QScrollArea;
  area->setAccessibleName(name);
  area->setWidgetResizable(true);
  area->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  area->setWidget(page);
  return area;
}

// Where the finding would be: the op that it blames may be gone.
compare::Place place_after_fix(const compare::Comparison& comparison, std::size_t finding) {
  for (const compare::FindingChange& change : comparison.findings) {
    if (change.places.before.finding == finding) return change.places.after;
  }
  return {};
}

}  // namespace

FixPreview::FixPreview(const Proofs& proofs, std::size_t finding, AppliedFixes& applied, bool in_editor,
                       QWidget* parent)
    : QDialog(parent),
      applied_(applied),
      in_editor_(in_editor),
      proof_(proofs.result()),
      before_(proofs.examination()),
      finding_(finding),
      choice_(new Choice("Fix to apply")),
      title_(new Paragraph),
      diff_(new Paragraph),
      evidence_(new Paragraph),
      consequence_(new ElidedLabel("muted")),
      complaint_(new Banner("error")),
      apply_(new QPushButton("&Apply")),
      panes_{new ComparedRunPane("Before"), new ComparedRunPane("After")} {
  setWindowTitle("Apply fix");
  resize((parent->size() - preview_margin).boundedTo(largest_preview));
  complaint_->setObjectName("Complaint");
  const int summary_height = std::max(140, height() / 5);
  QSplitter* body = split(Qt::Vertical, make_summary(),
                          split(Qt::Horizontal, panes_.before, panes_.after, {width(), width()}),
                          {summary_height, height() - 2 * summary_height});
  body->setStretchFactor(1, 1);
  stack(this, {body, complaint_, make_footer()})->setStretchFactor(body, 1);
  // Enter belongs to the graphs and their search fields, and must not apply anything from there.
  for (QPushButton* button : findChildren<QPushButton*>()) button->setAutoDefault(false);
  for (const compare::Side side : compare::sides) {
    panes_[side]->hide_source_line();
    connect(&panes_[side]->investigation(), &Investigation::activity_changed, this, &FixPreview::align_graphs,
            Qt::QueuedConnection);
  }
  apply_->setFocus();

  connect(&worker_, &Worker::failed, this, [this](const QString& message) {
    panes_.after->show_waiting("The graph after the fix cannot be shown: " + message);
  });
  connect(&proofs, &Proofs::changed, this, [this, &proofs] {
    if (proofs.result() == proof_ || result() == Accepted) return;
    complaint_->set_message("The code has changed since this fix was proved, so it cannot be applied.");
    apply_->setEnabled(false);
  });
  panes_.before->set_run({before_.name, {before_}});
  panes_.before->go_to({.query = this->finding().query, .finding = finding_});
  show_fix();
}

QWidget* FixPreview::make_summary() {
  const auto count = std::ranges::count_if(finding().fixes, &analysis::Fix::proved);
  QStringList titles;
  for (const analysis::Fix& each : finding().fixes) {
    if (each.proved)
      titles << QString("%1 of %2: ").arg(titles.size() + 1).arg(count) + to_qt(each.title).remove('`');
  }
  choice_->setObjectName("Fix to apply");
  choice_->set_entries(titles);
  connect(choice_, &QComboBox::currentIndexChanged, this, &FixPreview::show_fix);
  QSplitter* summary = split(Qt::Horizontal, scrolling("Evidence", {choice_, title_, evidence_}),
                             scrolling("Diff", {diff_}), {width(), width()});
  choice_->setVisible(count > 1);
  title_->setVisible(count == 1);
  evidence_->setObjectName("Evidence");
  diff_->setObjectName("Diff");
  return summary;
}

QWidget* FixPreview::make_footer() {
  auto* cancel = new QPushButton("Cancel");
  cancel->setObjectName("Cancel");
  apply_->setObjectName("Apply");
  apply_->setProperty("role", "primary");
  consequence_->setObjectName("Consequence");
  connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
  connect(apply_, &QPushButton::clicked, this, &FixPreview::apply);
  for (QPushButton* button : {cancel, apply_}) {
    auto* enter = new QShortcut(button);
    enter->setKeys({Qt::Key_Return, Qt::Key_Enter});
    enter->setContext(Qt::WidgetShortcut);
    connect(enter, &QShortcut::activated, button, &QPushButton::click);
  }
  auto* footer = new QFrame;
  footer->setProperty("role", "footer");
  auto* row = new QHBoxLayout(footer);
  row->setContentsMargins(12, 7, 8, 7);
  row->addWidget(consequence_, 1);
  row->addWidget(cancel);
  row->addWidget(apply_);
  return footer;
}

bool FixPreview::settled() const {
  const auto rests = [](ComparedRunPane* run) { return run->investigation().activity() == Activity::none; };
  return !worker_.busy() && rests(panes_.before) && rests(panes_.after);
}

std::size_t FixPreview::chosen() const { return static_cast<std::size_t>(choice_->currentIndex()); }

void FixPreview::show_fix() {
  title_->set_markup("<b>" + prose(capitalized(to_qt(fix().title))) + "</b>");
  diff_->set_markup(diff_markup(*before_.trace, fix().hunks, DiffDetail::full));
  evidence_->set_markup(
      proof_markup(fix()) + "<br>" +
      colored("<b>Fault:</b> " + prose(to_qt(finding().message.text())) + '.', theme().muted));
  QStringList written;
  for (const session::FileAsRead& file : proof_->files) {
    const auto is_for_it = [&](const edits::Edit& edit) { return session::is_edit_of(edit, file.name); };
    if (std::ranges::any_of(fix().edits, is_for_it)) written << QFileInfo(path_to_qt(file.path)).fileName();
  }
  consequence_->setText(in_editor_
                            ? "Applying edits the text, as one step to undo. It saves nothing."
                            : "Applying writes " + written.join(", ") + " at once. Undo puts it back.");
  draw_after();
}

// The job runs on another thread, and uses `this` only in its delivery.
void FixPreview::draw_after() {
  panes_.after->show_waiting("Drawing the graph after the fix…");
  worker_.start([this, proof = proof_, before = before_, finding = finding_,
                 fix = chosen()](trace::Progress& progress) -> Worker::Delivery {
    analysis::Examination after = proof->run_after(before.diagnosis.findings[finding], fix, progress);
    if (progress.cancelled) return [] {};
    after.name = before.name;
    const compare::ComparedRun run{after.name, {after}};
    return
        [this, run, place = place_after_fix(compare::compare_runs({{before.name, {before}}, run}), finding)] {
          panes_.after->set_run(run);
          panes_.after->go_to(place);
          is_aligned_ = false;
        };
  });
}

// Once both are drawn, they get one scale and show the source that the finding names.
void FixPreview::align_graphs() {
  if (!settled() || !panes_.after->investigation().has_result() || std::exchange(is_aligned_, true)) return;
  const double scale = std::min(
      {panes_.before->graph().view().overview_scale(), panes_.after->graph().view().overview_scale(), 1.0});
  for (const compare::Side side : compare::sides) {
    GraphView& view = panes_[side]->graph().view();
    const std::optional<std::size_t> source =
        finding().sources.empty() ? std::nullopt : item_of(view.scene(), {.path = finding().sources.front()});
    view.show_area(to_qt(source ? view.scene().items[*source].bounds : view.scene().focus), scale);
  }
}

void FixPreview::apply() {
  // Applying outdates the proof, which is no cause for complaint.
  setResult(Accepted);
  const std::optional<QString> error = applied_.apply(fix(), proof_->files);
  if (!error) return accept();
  setResult(Rejected);
  complaint_->set_message("<b>Nothing was changed.</b> " + sentence(error->toStdString()));
}

}  // namespace whygrad::gui
