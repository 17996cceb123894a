#pragma once

#include <QSet>
#include <QSplitter>

class QSettings;

namespace whygrad::gui {

struct Actions;
class Details;
class Document;
class FindingsPane;
class GraphPane;
class Investigation;
class Proofs;
class SourcePane;
class TimelineView;

// The panes around an open input: the source and its tables, the graph and the timeline, the findings and the
// inspector.
class Workspace final : public QSplitter {
 public:
  Workspace(Document& document, Investigation& investigation, const Proofs& proofs, const Actions& actions);

  void restore_layout(const QSettings& settings);
  void save_layout(QSettings& settings) const;
  void focus_graph();
  // Takes over the widget with a recorded job's output, once. It is a tab below the source.
  void set_job_output(QWidget* output);
  void show_job_output(bool shown);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  void connect_editing();
  void connect_questions();
  void enable_questions();
  void connect_layout();
  void show_chosen_panes();
  void choose_defaults();
  bool wants_timeline() const;
  void share_room();
  void move_focus(int direction);

  Investigation& investigation_;
  const Actions& actions_;
  QSplitter* left_;
  QSplitter* middle_;
  QWidget* right_;
  SourcePane* source_;
  Details* details_;
  GraphPane* graph_;
  TimelineView* timeline_;
  FindingsPane* findings_;
  QWidget* inspector_;
  int graph_width_ = 0;  // what the graph wanted when its model was opened
  bool sized_by_hand_ = false;
  QSet<QAction*> chosen_by_hand_;  // the other options follow the input and the window's size
};

}  // namespace whygrad::gui
