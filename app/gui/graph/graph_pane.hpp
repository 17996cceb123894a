#pragma once

#include <QWidget>
#include <map>
#include <vector>

#include "app/gui/graph/graph_actions.hpp"
#include "app/gui/graph/graph_view.hpp"
#include "app/gui/state/investigation.hpp"

class QLabel;
class QPushButton;

namespace whygrad::gui {

class Breadcrumb;
class Canvas;
class Choice;
class GraphSearch;
class StepBar;

// The graph with all that steers it: the query, the search, the groups around the selection, the legend and
// the training step.
class GraphPane final : public QWidget {
 public:
  // Without `actions` it makes its own, whose keys work while it has the focus. So a window may hold several.
  explicit GraphPane(Investigation& investigation, const GraphActions* actions = nullptr);

  GraphView& view() { return *view_; }
  StepBar& step_bar() { return *step_bar_; }
  // More for the context menu.
  void offer(const QList<QAction*>& actions) { offered_ = actions; }

 private:
  QWidget* make_top_bar();
  QWidget* make_trail_bar();
  QWidget* make_legend();
  void connect_view();
  void connect_actions();

  void list_queries();
  void show_query();
  void show_scene(Move move);
  void show_state();
  void show_selection();
  void show_menu(QPoint screen_position);
  void go_to_group(const graph::GroupKey& group);
  void leave_group();

  Investigation& investigation_;
  GraphActions actions_;
  QList<QAction*> offered_;
  GraphView* view_;
  QLabel* sentence_;
  Choice* queries_;
  GraphSearch* search_;
  Breadcrumb* breadcrumb_;
  QPushButton* show_all_;
  Canvas* legend_;
  QWidget* legend_frame_ = nullptr;
  StepBar* step_bar_;
  std::vector<trace::QueryId> lines_;  // the first query of each entry
  graph::GroupKey root_;               // what the view shows alone
  // How each wider picture was left when a group in it was shown alone.
  std::map<graph::GroupKey, GraphView::Outlook> outlooks_;
};

}  // namespace whygrad::gui
