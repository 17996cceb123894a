#include "app/gui/look/commands.hpp"

#include <QMenu>

namespace whygrad::gui {

QAction* make_command(QObject* owner, const QString& text, const QKeySequence& keys,
                      std::optional<Glyph> glyph) {
  auto* action = new QAction(text, owner);
  if (auto* menu = qobject_cast<QMenu*>(owner)) menu->addAction(action);
  const QString name = QString(text).remove('&').remove(u'…');
  action->setObjectName(name);
  action->setShortcut(keys);
  action->setToolTip(keys.isEmpty() ? name : name + " (" + keys.toString(QKeySequence::NativeText) + ")");
  action->setIconVisibleInMenu(false);
  if (glyph) action->setIcon(icon(*glyph));
  return action;
}

QAction* make_option(QObject* owner, const QString& text, const QKeySequence& keys,
                     std::optional<Glyph> glyph) {
  QAction* action = make_command(owner, text, keys, glyph);
  action->setCheckable(true);
  return action;
}

}  // namespace whygrad::gui
