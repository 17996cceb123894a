#pragma once

#include <QWidget>

class QAction;
class QLabel;
class QPushButton;

namespace whygrad::gui {

class Banner;
class Choice;
class LiveRun;

// Above the panes while a run is followed: its state, how far it is, where its trace is, its processes, and
// the way to stop it.
class JobBar final : public QWidget {
 public:
  JobBar(LiveRun& run, QAction* stop, QAction* again);

 private:
  void show_state();
  void show_processes();

  LiveRun& run_;
  QAction* stop_action_;
  QLabel* state_;
  QLabel* progress_;
  QLabel* place_;
  QLabel* verdict_;
  QPushButton* troubled_;
  Choice* processes_;
  QPushButton* stop_;
  QPushButton* again_;
  Banner* fault_;
};

}  // namespace whygrad::gui
