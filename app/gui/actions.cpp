#include "app/gui/actions.hpp"

#include <QActionGroup>
#include <QMainWindow>
#include <QMenuBar>
#include <optional>

#include "app/gui/look/icons.hpp"

namespace whygrad::gui {
namespace {

QAction* command(QMenu* menu, const QString& text, const QKeySequence& keys = {},
                 std::optional<Glyph> glyph = {}) {
  QAction* action = menu->addAction(text);
  const QString name = QString(text).remove('&').remove(u'…');
  action->setObjectName(name);
  action->setShortcut(keys);
  action->setToolTip(keys.isEmpty() ? name : name + " (" + keys.toString(QKeySequence::NativeText) + ")");
  action->setIconVisibleInMenu(false);
  if (glyph) action->setIcon(icon(*glyph));
  return action;
}

QAction* option(QMenu* menu, const QString& text, const QKeySequence& keys = {},
                std::optional<Glyph> glyph = {}) {
  QAction* action = command(menu, text, keys, glyph);
  action->setCheckable(true);
  return action;
}

}  // namespace

Actions::Actions(QMainWindow& window) {
  QMenuBar* bar = window.menuBar();
  add_file_menu(bar->addMenu("&File"));
  add_edit_menu(bar->addMenu("&Edit"));
  add_view_menu(bar->addMenu("&View"));
  add_graph_menu(bar->addMenu("&Graph"));
  add_model_menu(bar->addMenu("&Model"));
  QMenu* help = bar->addMenu("&Help");
  shortcuts = command(help, "&Keys and mouse", Qt::Key_F1);
  about = command(help, "&About whygrad");
}

void Actions::add_file_menu(QMenu* menu) {
  new_model = command(menu, "&New model", QKeySequence::New);
  open = command(menu, "&Open…", QKeySequence::Open, Glyph::open);
  recent = menu->addMenu("Open &recent");
  processes = menu->addMenu("Open another &process");
  start_page = command(menu, "S&tart page", {"Alt+Home"}, Glyph::home);
  menu->addSeparator();
  save = command(menu, "&Save", QKeySequence::Save, Glyph::save);
  save_as = command(menu, "Save &as…", {"Ctrl+Shift+S"});
  export_report = command(menu, "&Export report…", {"Ctrl+E"}, Glyph::share);
  export_view = command(menu, "Export this &view…", {"Ctrl+Shift+E"});
  menu->addSeparator();
  quit = command(menu, "&Quit", {"Ctrl+Q"});
}

void Actions::add_edit_menu(QMenu* menu) {
  undo = command(menu, "&Undo", QKeySequence::Undo);
  redo = command(menu, "&Redo", QKeySequence::Redo);
  menu->addSeparator();
  cut = command(menu, "Cu&t", QKeySequence::Cut);
  copy = command(menu, "&Copy", QKeySequence::Copy);
  paste = command(menu, "&Paste", QKeySequence::Paste);
  copy_report = command(menu, "Copy report as &Markdown", {"Ctrl+Shift+C"});
  menu->addSeparator();
  find = command(menu, "&Find in source", QKeySequence::Find);
  find_next = command(menu, "Find &next", Qt::Key_F3);
  find_previous = command(menu, "Find pre&vious", {"Shift+F3"});
  model_menus << menu;
}

void Actions::add_view_menu(QMenu* menu) {
  show_source = option(menu, "&Source", {"Ctrl+1"});
  show_details = option(menu, "&Tables and charts", {"Ctrl+2"});
  show_findings = option(menu, "&Findings and inspector", {"Ctrl+3"});
  legend = option(menu, "&Legend", {"Ctrl+4"});
  wrap_lines = option(menu, "&Wrap long lines", {"Alt+Z"});
  reset_layout = command(menu, "&Reset layout");
  menu->addSeparator();
  next_pane = command(menu, "&Next pane", Qt::Key_F6);
  previous_pane = command(menu, "&Previous pane", {"Shift+F6"});
  menu->addSeparator();
  themes = new QActionGroup(menu);
  themes->addAction(option(menu, "S&ystem theme"))->setData("system");
  themes->addAction(option(menu, "L&ight theme"))->setData("light");
  themes->addAction(option(menu, "&Dark theme"))->setData("dark");
}

void Actions::add_graph_menu(QMenu* menu) {
  search = command(menu, "&Search", {"Ctrl+K"});
  zoom_in = command(menu, "Zoom &in", {"Ctrl++"}, Glyph::zoom_in);
  zoom_in->setShortcuts({zoom_in->shortcut(), {"Ctrl+="}});
  zoom_out = command(menu, "Zoom &out", {"Ctrl+-"}, Glyph::zoom_out);
  fit = command(menu, "&Fit", {"Ctrl+0"}, Glyph::fit);
  menu->addSeparator();
  toggle_group = command(menu, "Open or close &group", {"Ctrl+G"});
  group_alone = command(menu, "Show group &alone", {"Ctrl+Shift+G"});
  group_alone->setIconText("Show alone");
  reset_groups = command(menu, "&Reset groups");
  menu->addSeparator();
  upstream = option(menu, "Highlight &upstream", {"Ctrl+U"}, Glyph::upstream);
  downstream = option(menu, "Highlight &downstream", {"Ctrl+D"}, Glyph::downstream);
  color_by_size = option(menu, "&Colour by gradient size", {"Ctrl+L"}, Glyph::heat);
  menu->addSeparator();
  next_step = command(menu, "&Next step", {"Ctrl+]"});
  previous_step = command(menu, "&Previous step", {"Ctrl+["});
  model_menus << menu;
}

void Actions::add_model_menu(QMenu* menu) {
  run = command(menu, "&Run again", Qt::Key_F5, Glyph::run);
  stop = command(menu, "&Stop", {"Shift+F5"}, Glyph::stop);
  input_shapes = command(menu, "&Input shapes…");
  menu->addSeparator();
  next_finding = command(menu, "&Next finding", Qt::Key_F8);
  previous_finding = command(menu, "&Previous finding", {"Shift+F8"});
  menu->addSeparator();
  probe_target = command(menu, "Use as the probe's &target", {"Ctrl+T"});
  probe_source = command(menu, "Use as the probe's s&ource", {"Ctrl+Shift+T"});
  check_group = command(menu, "Check this &group", {"Ctrl+B"});
  check_all = command(menu, "Check &all components", {"Ctrl+Shift+B"});
  model_menus << menu;
}

}  // namespace whygrad::gui
