#pragma once

#include <QList>

class QAction;
class QMenu;
class QObject;

namespace whygrad::gui {

// The commands that a GraphPane carries out.
struct GraphActions {
  explicit GraphActions(QObject* owner);

  // All but the legend, in sections.
  void add_to(QMenu* menu) const;
  QList<QAction*> all() const;

  QAction* search;
  QAction* zoom_in;
  QAction* zoom_out;
  QAction* fit;
  QAction* toggle_group;
  QAction* group_alone;
  QAction* reset_groups;
  QAction* upstream;
  QAction* downstream;
  QAction* color_by_size;
  QAction* next_step;
  QAction* previous_step;
  QAction* legend;

 private:
  QList<QList<QAction*>> sections() const;
};

}  // namespace whygrad::gui
