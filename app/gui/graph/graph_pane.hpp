#pragma once

#include <QWidget>
#include <vector>

#include "app/gui/state/investigation.hpp"

class QLabel;
class QLineEdit;
class QSlider;

namespace whygrad::gui {

class Banner;
class Bar;
class Canvas;
class Choice;
class GraphView;
struct Actions;

// The graph with all that steers it: the query, the search, the training step and the legend.
class GraphPane final : public QWidget {
 public:
  GraphPane(Investigation& investigation, const Actions& actions);

  GraphView& view() { return *view_; }

 private:
  QWidget* make_top_bar();
  QWidget* make_step_bar();
  QWidget* make_legend();
  void connect_view();
  void connect_actions();

  void list_queries();
  void show_query();
  void show_scene();
  void show_state();
  void show_selection();
  void show_menu(QPoint screen_position);

  Investigation& investigation_;
  const Actions& actions_;
  GraphView* view_;
  QLabel* sentence_;
  Banner* alone_;
  Choice* queries_;
  QLineEdit* search_;
  Canvas* legend_;
  QWidget* legend_frame_ = nullptr;
  QWidget* step_bar_ = nullptr;
  QSlider* slider_;
  QLabel* step_text_;
  std::vector<trace::QueryId> steps_;
  // What the camera is to do when the next scene comes.
  enum class Move : std::uint8_t { stay, frame, to_selection } next_move_ = Move::stay;
};

}  // namespace whygrad::gui
