#pragma once

#include <QFrame>

class QHBoxLayout;
class QLabel;
class QSpinBox;
class QToolButton;

namespace whygrad::gui {

class Choice;
class Investigation;
struct GraphActions;

// Below the graph: which step it shows, and what there is to say of that step. Its height does not depend on
// the step, so the graph above keeps still.
class StepBar final : public QFrame {
 public:
  StepBar(Investigation& investigation, const GraphActions& actions);

  // A button at the far end, shown while the run has several steps.
  void add_action(QAction* action);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  void show_step();
  void show_remark();

  Investigation& investigation_;
  QAction* previous_;
  QAction* next_;
  QHBoxLayout* row_;
  QWidget* steps_;
  QSpinBox* step_;
  QLabel* range_;
  Choice* passes_;
  QLabel* remark_;
  QToolButton* follow_;
  QList<QWidget*> extras_;
};

}  // namespace whygrad::gui
