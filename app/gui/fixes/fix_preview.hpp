#pragma once

#include <QDialog>
#include <memory>

#include "app/gui/fixes/proof_result.hpp"
#include "app/gui/state/worker.hpp"
#include "engine/analysis/compare/comparison.hpp"

class QLabel;
class QPushButton;

namespace whygrad::gui {

class AppliedFixes;
class Banner;
class Choice;
class ComparedRunPane;
class Paragraph;
class Proofs;

// A finding's proved fixes before one is applied: its diff and evidence, and the graph before and after it.
class FixPreview final : public QDialog {
 public:
  // The finding must have a proved fix. `in_editor`: applying edits the editor's text, and writes no file.
  FixPreview(const Proofs& proofs, std::size_t finding, AppliedFixes& applied, bool in_editor,
             QWidget* parent);

  // Nothing is being run or drawn.
  bool settled() const;
  ComparedRunPane& pane(compare::Side side) const { return *panes_[side]; }

 private:
  QWidget* make_summary();
  QWidget* make_footer();

  void show_fix();
  void draw_after();
  void align_graphs();
  void apply();

  const analysis::Finding& finding() const { return before_.diagnosis.findings[finding_]; }
  std::size_t chosen() const;
  const analysis::Fix& fix() const { return finding().fixes.at(chosen()); }

  AppliedFixes& applied_;
  bool in_editor_;
  std::shared_ptr<const ProofResult> proof_;
  analysis::Examination before_;
  std::size_t finding_;

  Choice* choice_;
  Paragraph* title_;
  Paragraph* diff_;
  Paragraph* evidence_;
  QLabel* consequence_;
  Banner* complaint_;
  QPushButton* apply_;
  compare::Both<ComparedRunPane*> panes_;
  bool is_aligned_ = false;
  Worker worker_;
};

}  // namespace whygrad::gui
