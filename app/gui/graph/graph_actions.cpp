#include "app/gui/graph/graph_actions.hpp"

#include <QMenu>

#include "app/gui/look/commands.hpp"

namespace whygrad::gui {

GraphActions::GraphActions(QObject* owner)
    : search(make_command(owner, "&Search", {"Ctrl+K"})),
      zoom_in(make_command(owner, "Zoom &in", {"Ctrl++"}, Glyph::zoom_in)),
      zoom_out(make_command(owner, "Zoom &out", {"Ctrl+-"}, Glyph::zoom_out)),
      fit(make_command(owner, "&Fit", {"Ctrl+0"}, Glyph::fit)),
      toggle_group(make_command(owner, "Open or close &group", {"Ctrl+G"})),
      group_alone(make_command(owner, "Show group &alone", {"Ctrl+Shift+G"})),
      reset_groups(make_command(owner, "&Reset groups")),
      upstream(make_option(owner, "Highlight &upstream", {"Ctrl+U"}, Glyph::upstream)),
      downstream(make_option(owner, "Highlight &downstream", {"Ctrl+D"}, Glyph::downstream)),
      color_by_size(make_option(owner, "&Colour by gradient size", {"Ctrl+L"}, Glyph::heat)),
      next_step(make_command(owner, "&Next step", {"Ctrl+]"}, Glyph::next)),
      previous_step(make_command(owner, "&Previous step", {"Ctrl+["}, Glyph::previous)),
      legend(make_option(owner, "&Legend", {"Ctrl+4"}, Glyph::legend)) {
  zoom_in->setShortcuts({zoom_in->shortcut(), {"Ctrl+="}});
  group_alone->setIconText("Show alone");
}

QList<QList<QAction*>> GraphActions::sections() const {
  return {{search, zoom_in, zoom_out, fit},
          {toggle_group, group_alone, reset_groups},
          {upstream, downstream, color_by_size},
          {next_step, previous_step}};
}

void GraphActions::add_to(QMenu* menu) const {
  for (const QList<QAction*>& section : sections()) {
    if (!menu->isEmpty()) menu->addSeparator();
    menu->addActions(section);
  }
}

QList<QAction*> GraphActions::all() const {
  QList<QAction*> actions = {legend};
  for (const QList<QAction*>& section : sections()) actions << section;
  return actions;
}

}  // namespace whygrad::gui
