#pragma once

#include <QStatusBar>

class QLabel;
class QTimer;

namespace whygrad::gui {

class ClauseLabel;
class Investigation;
class Proofs;

// The verdict and its coverage in one line, and while work is under way its progress and a way to stop it.
class StatusBar final : public QStatusBar {
 public:
  StatusBar(Investigation& investigation, Proofs& proofs, QAction* stop);

 private:
  void show_summary();
  bool is_busy() const;
  void show_activity();

  Investigation& investigation_;
  Proofs& proofs_;
  ClauseLabel* summary_;
  QLabel* activity_;
  QWidget* progress_;
  QTimer* ticker_;
};

}  // namespace whygrad::gui
