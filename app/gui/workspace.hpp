#pragma once

#include <QSplitter>

class QSettings;

namespace whygrad::gui {

struct Actions;
class Details;
class Document;
class FindingsPane;
class GraphPane;
class Investigation;
class SourcePane;

// The panes around an open input: the source and its tables, the graph, the findings and the inspector.
class Workspace final : public QSplitter {
 public:
  Workspace(Document& document, Investigation& investigation, const Actions& actions);

  void restore_layout(const QSettings& settings);
  void save_layout(QSettings& settings) const;
  void focus_graph();

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  void connect_editing();
  void connect_questions();
  void enable_questions();
  void show_chosen_panes();
  void share_room();
  void move_focus(int direction);

  Investigation& investigation_;
  const Actions& actions_;
  QSplitter* left_;
  QWidget* right_;
  SourcePane* source_;
  Details* details_;
  GraphPane* graph_;
  FindingsPane* findings_;
  QWidget* inspector_;
  int graph_width_ = 0;  // what the graph wanted when its model was opened
  bool sized_by_hand_ = false;
};

}  // namespace whygrad::gui
