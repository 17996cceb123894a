#pragma once

#include <QAction>
#include <optional>

#include "app/gui/look/icons.hpp"

namespace whygrad::gui {

// An action that is named for its text, and whose tooltip gives its keys. An owner that is a menu lists it.
QAction* make_command(QObject* owner, const QString& text, const QKeySequence& keys = {},
                      std::optional<Glyph> glyph = {});
// The same, to be switched on and off.
QAction* make_option(QObject* owner, const QString& text, const QKeySequence& keys = {},
                     std::optional<Glyph> glyph = {});

}  // namespace whygrad::gui
