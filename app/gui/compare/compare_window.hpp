#pragma once

#include <QMainWindow>
#include <memory>

#include "app/gui/state/investigation.hpp"
#include "viz/report/comparison/changes.hpp"

class QLabel;
class QStackedWidget;
class QToolButton;

namespace whygrad::gui {

class Banner;
class Canvas;
class ChangeList;
class ClauseLabel;
class ComparedRunPane;

// Two runs side by side: the changes, both graphs and both losses.
class CompareWindow final : public QMainWindow {
 public:
  // An input without bytes is read from its name: a file, a folder of traces or a sample.
  CompareWindow(session::Input before, session::Input after, session::Options options = {},
                QWidget* parent = nullptr);

  // Nothing is being read, drawn or written.
  bool settled() const;
  // Why the runs could not be compared, the last time that they were read.
  const std::optional<Problem>& problem() const { return problem_; }
  ComparedRunPane& pane(compare::Side side) const { return *panes_[side]; }

  // The extension chooses the format.
  void write_report(const QString& path);

 private:
  QWidget* make_verdict_bar();
  QWidget* make_panes();
  void make_menu();

  void load();
  void show_comparison(std::shared_ptr<const compare::Comparison> comparison);
  void show_problem(Problem problem);
  void list_changes();
  void show_change(std::size_t change);
  void show_losses(std::size_t line);
  void show_step_of_loss(std::int64_t step);

  compare::Both<session::Input> inputs_;
  session::Options options_;
  report::Options listing_;
  std::shared_ptr<const compare::Comparison> comparison_;
  std::vector<report::Change> changes_;
  std::optional<Problem> problem_;
  std::size_t loss_line_ = 0;

  QToolButton* verdict_icon_;
  QLabel* verdict_;
  ClauseLabel* detail_;
  Banner* complaint_;
  QStackedWidget* pages_;
  ChangeList* list_;
  compare::Both<ComparedRunPane*> panes_;
  Canvas* losses_;
  Worker reader_;
  Worker writer_;
};

}  // namespace whygrad::gui
