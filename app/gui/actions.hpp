#pragma once

#include <QList>

#include "app/gui/graph/graph_actions.hpp"

class QAction;
class QActionGroup;
class QMainWindow;
class QMenu;

namespace whygrad::gui {

// Every command of the window, in the menus that hold them. The pane that carries one out connects to it.
struct Actions : GraphActions {
  explicit Actions(QMainWindow& window);

  QAction* new_model;
  QAction* open;
  QMenu* recent;
  QMenu* processes;
  QAction* compare;
  QAction* start_page;
  QAction* record;
  QAction* stop_job;
  QAction* save;
  QAction* save_as;
  QAction* export_report;
  QAction* export_view;
  QAction* quit;

  QAction* undo;
  QAction* redo;
  QAction* cut;
  QAction* copy;
  QAction* paste;
  QAction* copy_report;
  QAction* find;
  QAction* find_next;
  QAction* find_previous;

  QAction* show_source;
  QAction* show_details;
  QAction* show_findings;
  QAction* show_timeline;
  QAction* wrap_lines;
  QActionGroup* themes;  // each one's data is its name in the settings
  QAction* next_pane;
  QAction* previous_pane;
  QAction* reset_layout;

  QAction* run;
  QAction* stop;
  QAction* input_shapes;
  QAction* next_finding;
  QAction* previous_finding;
  QAction* prove_fixes;
  QAction* apply_fix;
  QAction* undo_fix;
  QAction* probe_target;
  QAction* probe_source;
  QAction* check_group;
  QAction* check_all;

  QAction* shortcuts;
  QAction* about;

  // Those that mean nothing on the start page.
  QList<QMenu*> model_menus;

 private:
  void add_file_menu(QMenu* menu);
  void add_edit_menu(QMenu* menu);
  void add_view_menu(QMenu* menu);
  void add_graph_menu(QMenu* menu);
  void add_model_menu(QMenu* menu);
};

}  // namespace whygrad::gui
