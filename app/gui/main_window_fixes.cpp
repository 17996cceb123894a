#include <QAction>
#include <QLineEdit>
#include <utility>

#include "app/gui/dialogs.hpp"
#include "app/gui/fixes/fix_preview.hpp"
#include "app/gui/main_window.hpp"
#include "app/gui/workspace.hpp"

namespace whygrad::gui {

void MainWindow::connect_fixes() {
  connect(actions_.prove_fixes, &QAction::triggered, this, &MainWindow::prove_asking);
  connect(actions_.apply_fix, &QAction::triggered, this, &MainWindow::preview_fix);
  connect(actions_.undo_fix, &QAction::triggered, this, &MainWindow::undo_fix);
  // Where there is no text to edit, a fix is all that Undo can mean.
  connect(actions_.undo, &QAction::triggered, this, [this] {
    if (!document_.editable() && qobject_cast<QLineEdit*>(focusWidget()) == nullptr) undo_fix();
  });
  connect(&proofs_, &Proofs::changed, this, &MainWindow::enable_fixes);
  connect(&applied_fixes_, &AppliedFixes::changed, this, &MainWindow::enable_fixes);
  connect(&investigation_, &Investigation::selection_changed, this, &MainWindow::enable_fixes);
}

std::optional<std::size_t> MainWindow::finding_to_fix() const {
  const std::optional<std::size_t> finding = investigation_.selection().finding;
  if (!finding || proofs_.proved_count(investigation_.diagnosis().findings[*finding]) == 0)
    return std::nullopt;
  return finding;
}

void MainWindow::enable_fixes() {
  actions_.prove_fixes->setEnabled(proofs_.can_start());
  actions_.apply_fix->setEnabled(finding_to_fix().has_value());
  actions_.undo_fix->setEnabled(applied_fixes_.latest() != nullptr);
}

void MainWindow::prove_asking() {
  if (proofs_.is_of_a_job()) {
    if (!ask_to_prove_with_job(this, live_run_.name())) return;
    workspace_->show_job_output(true);
  }
  proofs_.start();
}

void MainWindow::preview_fix() {
  const std::optional<std::size_t> finding = finding_to_fix();
  if (!finding || preview_ != nullptr) return;
  preview_ = new FixPreview(proofs_, *finding, applied_fixes_, document_.editable(), this);
  connect(preview_, &QDialog::finished, this, [this] { std::exchange(preview_, nullptr)->deleteLater(); });
  preview_->open();
}

void MainWindow::undo_fix() {
  if (const auto error = applied_fixes_.undo()) show_error(this, "The fix was not undone", *error);
}

}  // namespace whygrad::gui
