#pragma once

#include <QStatusBar>

class QLabel;
class QTimer;

namespace whygrad::gui {

class ClauseLabel;
class Investigation;

// The verdict and its coverage in one line, and while work is under way its progress and a way to stop it.
class StatusBar final : public QStatusBar {
 public:
  StatusBar(Investigation& investigation, QAction* stop);

 private:
  void show_summary();
  void show_activity();

  Investigation& investigation_;
  ClauseLabel* summary_;
  QLabel* activity_;
  QWidget* progress_;
  QTimer* ticker_;
};

}  // namespace whygrad::gui
