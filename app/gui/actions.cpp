#include "app/gui/actions.hpp"

#include <QActionGroup>
#include <QMainWindow>
#include <QMenuBar>

#include "app/gui/look/commands.hpp"

namespace whygrad::gui {

Actions::Actions(QMainWindow& window) : GraphActions(&window) {
  QMenuBar* bar = window.menuBar();
  add_file_menu(bar->addMenu("&File"));
  add_edit_menu(bar->addMenu("&Edit"));
  add_view_menu(bar->addMenu("&View"));
  add_graph_menu(bar->addMenu("&Graph"));
  add_model_menu(bar->addMenu("&Model"));
  QMenu* help = bar->addMenu("&Help");
  shortcuts = make_command(help, "&Keys and mouse", Qt::Key_F1);
  about = make_command(help, "&About whygrad");
}

void Actions::add_file_menu(QMenu* menu) {
  new_model = make_command(menu, "&New model", QKeySequence::New);
  open = make_command(menu, "&Open…", QKeySequence::Open, Glyph::open);
  recent = menu->addMenu("Open &recent");
  processes = menu->addMenu("Open another &process");
  compare = make_command(menu, "&Compare with…", {"Ctrl+Shift+O"});
  start_page = make_command(menu, "S&tart page", {"Alt+Home"}, Glyph::home);
  menu->addSeparator();
  record = make_command(menu, "Recor&d a command…", {"Ctrl+R"});
  stop_job = make_command(menu, "Stop the &job", {"Ctrl+."});
  menu->addSeparator();
  save = make_command(menu, "&Save", QKeySequence::Save, Glyph::save);
  save_as = make_command(menu, "Save &as…", {"Ctrl+Shift+S"});
  export_report = make_command(menu, "&Export report…", {"Ctrl+E"}, Glyph::share);
  export_view = make_command(menu, "Export this &view…", {"Ctrl+Shift+E"});
  menu->addSeparator();
  quit = make_command(menu, "&Quit", {"Ctrl+Q"});
}

void Actions::add_edit_menu(QMenu* menu) {
  undo = make_command(menu, "&Undo", QKeySequence::Undo);
  redo = make_command(menu, "&Redo", QKeySequence::Redo);
  menu->addSeparator();
  cut = make_command(menu, "Cu&t", QKeySequence::Cut);
  copy = make_command(menu, "&Copy", QKeySequence::Copy);
  paste = make_command(menu, "&Paste", QKeySequence::Paste);
  copy_report = make_command(menu, "Copy report as &Markdown", {"Ctrl+Shift+C"});
  menu->addSeparator();
  find = make_command(menu, "&Find in source", QKeySequence::Find);
  find_next = make_command(menu, "Find &next", Qt::Key_F3);
  find_previous = make_command(menu, "Find pre&vious", {"Shift+F3"});
  model_menus << menu;
}

void Actions::add_view_menu(QMenu* menu) {
  show_source = make_option(menu, "&Source", {"Ctrl+1"});
  show_details = make_option(menu, "&Tables and charts", {"Ctrl+2"});
  show_findings = make_option(menu, "&Findings and inspector", {"Ctrl+3"});
  menu->addAction(legend);
  show_timeline = make_option(menu, "T&imeline", {"Ctrl+5"}, Glyph::timeline);
  wrap_lines = make_option(menu, "&Wrap long lines", {"Alt+Z"});
  reset_layout = make_command(menu, "&Reset layout");
  menu->addSeparator();
  next_pane = make_command(menu, "&Next pane", Qt::Key_F6);
  previous_pane = make_command(menu, "&Previous pane", {"Shift+F6"});
  menu->addSeparator();
  themes = new QActionGroup(menu);
  themes->addAction(make_option(menu, "S&ystem theme"))->setData("system");
  themes->addAction(make_option(menu, "L&ight theme"))->setData("light");
  themes->addAction(make_option(menu, "&Dark theme"))->setData("dark");
}

void Actions::add_graph_menu(QMenu* menu) {
  add_to(menu);
  model_menus << menu;
}

void Actions::add_model_menu(QMenu* menu) {
  run = make_command(menu, "&Run again", Qt::Key_F5, Glyph::run);
  stop = make_command(menu, "&Stop", {"Shift+F5"}, Glyph::stop);
  input_shapes = make_command(menu, "&Input shapes…");
  menu->addSeparator();
  next_finding = make_command(menu, "&Next finding", Qt::Key_F8);
  previous_finding = make_command(menu, "&Previous finding", {"Shift+F8"});
  menu->addSeparator();
  prove_fixes = make_command(menu, "Pro&ve fixes", {"Ctrl+Shift+P"});
  apply_fix = make_command(menu, "Apply &fix…", {"Alt+Return"});
  undo_fix = make_command(menu, "&Undo fix");
  menu->addSeparator();
  probe_target = make_command(menu, "Use as the probe's &target", {"Ctrl+T"});
  probe_source = make_command(menu, "Use as the probe's s&ource", {"Ctrl+Shift+T"});
  check_group = make_command(menu, "Check this &group", {"Ctrl+B"});
  check_all = make_command(menu, "Check &all components", {"Ctrl+Shift+B"});
  model_menus << menu;
}

}  // namespace whygrad::gui
